"""A requirements file and its includes as plain lists, with nothing left that would steer the installer."""

import re
from dataclasses import dataclass, field

from sandbox.fault import brief
from sandbox.locks.projects import read_manifest, table
from sandbox.locks.text import Files, LockError, folder_of, leads_out, read_text, within

# Where projects keep what their tests need.
_COMPANIONS = (
    *("requirements-dev.txt", "requirements_dev.txt", "dev-requirements.txt"),
    *("requirements-test.txt", "requirements_test.txt", "test-requirements.txt"),
)
_MOST_FILES = 100
_COMMENT = re.compile(r"(^|\s)#.*")
_INCLUDE = re.compile(r"(?:(?P<constrains>-c|--constraint)|-r|--requirement)[\s=]*(?P<path>\S.*)")
_EDITABLE = re.compile(r"^(-e|--editable)[\s=]*")
_LOCAL = re.compile(
    r"(?:[\w.-]+(?:\[(?P<named_extras>[^]]*)])?\s*@\s*)?"
    r"(?:file:|(?=[./]|[\w.-]+/|[\w.+-]+\.(?:whl|zip|tar\.gz)\b))"
    r"(?P<path>[^\s\[;#]*)(?:\[(?P<extras>[^]]*)])?"
)


@dataclass
class Requirements:
    wanted: list[str] = field(default_factory=list)
    constraints: list[str] = field(default_factory=list)
    # The folders of the repository's own projects that it names. These are never installed.
    local: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)


def read_requirements(files: Files, path: str) -> Requirements:
    reader = _Reader(files, folder_of(path))
    companions = (within(folder_of(path), name) for name in _COMPANIONS)
    for each in (path, *(companion for companion in companions if files.read(companion) is not None)):
        reader.include(each, each, constrains=False)
    return reader.found


class _Reader:
    def __init__(self, files: Files, folder: str) -> None:
        self._files, self._folder = files, folder
        self._seen: set[tuple[str, object]] = set()
        self.found = Requirements()

    def include(self, path: str, by: str, *, constrains: bool) -> None:
        if not self._is_new(path, constrains):
            return
        text = None if leads_out(path) else read_text(self._files, path)
        if text is None:
            raise LockError(
                f"{brief(by)} includes {brief(path)}, which is not a file of the repository; commit it there."
            )
        # Comments go first, so that one which ends in a backslash does not swallow the next line.
        bare = "\n".join(_COMMENT.sub("", row).rstrip() for row in text.splitlines()) + "\n"
        for row in bare.replace("\\\n", " ").splitlines():
            if included := _INCLUDE.fullmatch(row.strip()):
                target = within(folder_of(path), included["path"].strip("\"'"))
                self.include(target, path, constrains=constrains or bool(included["constrains"]))
            else:
                self._take(row, constrains)

    def _take(self, row: str, constrains: bool) -> None:
        row = _EDITABLE.sub("", " ".join(row.split()))
        # A variable would be filled in from the operator's settings, which may hold a token.
        if row.startswith("-") or "${" in row:
            self.found.ignored.append(row)
        elif local := _LOCAL.match(row):
            folder = within(self._folder, local["path"])
            if leads_out(folder) or folder.endswith((".whl", ".zip", ".tar.gz")):
                self.found.ignored.append(row)
            elif not constrains:
                self._take_project(folder, local["extras"] or local["named_extras"] or "")
        elif row:
            (self.found.constraints if constrains else self.found.wanted).append(row)

    def _take_project(self, folder: str, extras: str) -> None:
        """A file that says only `-e .[test]` means the packages that the project declares."""
        if not self._is_new(folder, extras):
            return
        self.found.local.append(folder)
        project = table(read_manifest(self._files, folder), "project")
        optional = table(project, "optional-dependencies")
        for rows in (project.get("dependencies"), *(optional.get(extra.strip()) for extra in extras.split(","))):
            for row in rows if isinstance(rows, list) else ():
                self._take(str(row), constrains=False)

    def _is_new(self, path: str, how: object) -> bool:
        if (path, how) in self._seen:
            return False
        self._seen.add((path, how))
        if len(self._seen) > _MOST_FILES:
            raise LockError(f"The requirements name over {_MOST_FILES} other files; compile them into one.")
        return True
