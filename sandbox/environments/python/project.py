"""A Python project: the nearest folder that declares packages, with the repository's other projects that it needs."""

import re
from dataclasses import dataclass, field

from sandbox.environments.files import (
    Files,
    first_in,
    folder_of,
    is_member,
    leads_out,
    read_text,
    table,
    texts,
    upwards,
    within,
)
from sandbox.environments.project import Project
from sandbox.environments.python.manifests import DEVELOPMENT, Manifest, read_manifest, read_toml
from sandbox.environments.python.requirements import Requirements, canonical, extras_in, name_in
from sandbox.environments.versions import read_versions

# Of several in one folder, the first serves.
LOCKS = ("uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", "pylock.toml")
_MOST_MEMBERS = 500


@dataclass(frozen=True)
class PythonProject(Project):
    # The lock file's text, if `source` is one.
    lock: str = ""
    required: tuple[str, ...] = ()
    development: tuple[str, ...] = ()
    # With the groups that are not for development, which `optional_groups` names.
    extras: dict[str, list[str]] = field(default_factory=dict)
    optional_groups: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    overrides: tuple[str, ...] = ()
    # The indexes that the requirements files name.
    indexes: tuple[str, ...] = ()
    # The name of each of the repository's own projects that it needs, by folder. These are never installed.
    own: dict[str, str | None] = field(default_factory=dict)
    # The names of the development groups of the project and of its workspace's root, by folder.
    groups: dict[str, list[str]] = field(default_factory=dict)
    members: tuple[str, ...] = ()


def find(files: Files, folder: str) -> PythonProject:
    passed: list[Manifest] = []
    for above in upwards(folder):
        root = _workspace_of(files, above) or above
        lock = first_in(files, root, LOCKS)
        passed.append(manifest := read_manifest(files, above, with_requirements=lock is None))
        if manifest.source or lock:
            return _gathered(files, root, lock, passed)
    ranges = next((each.python for each in passed if any(text for _, text in each.python)), [])
    return PythonProject(read_versions(files, "python", folder, ranges), files)


def _gathered(files: Files, root: str, lock: str | None, passed: list[Manifest]) -> PythonProject:
    main = passed[-1]
    top = main if root == main.folder else read_manifest(files, root, with_requirements=False)
    members = _members(files, top)
    own = _Own(files, main, top, members)
    required, development = own.rows(main.requires), list[str]()
    default_groups = table(top.pyproject, "tool", "uv").get("default-groups")
    groups = {
        each.folder: sorted(
            name for name in each.groups if DEVELOPMENT.fullmatch(name) or name in texts(default_groups)
        )
        for each in (main, top)
    }
    for each in (main, top):
        for listed in (
            *(each.groups[name] for name in groups[each.folder]),
            *(each.extras[name] for name in each.extras if DEVELOPMENT.fullmatch(name)),
        ):
            development += own.rows(listed, expands_extras=False)
    optional = {name: each for name, each in main.groups.items() if name not in (*groups[main.folder], *main.extras)}
    extras = {name: own.rows(listed) for name, listed in {**main.extras, **optional}.items()}
    uv = table(top.pyproject, "tool", "uv")
    stated = [each for manifest in (*passed, top) for each in manifest.python]
    return PythonProject(
        read_versions(files, "python", passed[0].folder, stated, main.tested_on if not lock else None),
        files,
        main.folder,
        lock or main.source,
        lock=(lock and read_text(files, lock)) or "",
        required=tuple(dict.fromkeys(required)),
        development=tuple(row for row in dict.fromkeys(development) if row not in required),
        extras=extras,
        optional_groups=tuple(optional),
        constraints=(*own.constraints, *texts(uv.get("constraint-dependencies"))),
        overrides=tuple(texts(uv.get("override-dependencies"))),
        indexes=tuple(dict.fromkeys(own.indexes)),
        own={folder: manifest.name for folder, manifest in own.read.items()},
        groups=groups,
        members=tuple(members.values()),
    )


class _Own:
    """Puts in place of each of the repository's own projects the packages that it requires."""

    def __init__(self, files: Files, main: Manifest, top: Manifest, members: dict[str, str]) -> None:
        self._files, self.read = files, {top.folder: top, main.folder: main}
        self._folders = {**members, **{each.name: each.folder for each in (top, main) if each.name}}
        for each in (top, main):
            for name, source in table(each.pyproject, "tool", "uv", "sources").items():
                if isinstance(source, dict) and isinstance(path := source.get("path"), str):
                    self._folders[canonical(name)] = within(each.folder, path)
        self.constraints: list[str] = []
        self.indexes: list[str] = []

    def rows(self, listed: Requirements, *, expands_extras: bool = True) -> list[str]:
        """A development group often names the project with every extra, and those wait until an import needs them."""
        rows, pending, seen = [], [listed], set()
        while pending:
            listed = pending.pop()
            self.constraints += [row for row in listed.constraints if row not in self.constraints]
            self.indexes += listed.indexes
            rows += [row for row in listed.rows if name_in(row) not in self._folders]
            named = [
                (self._folders[name_in(row)], extras_in(row)) for row in listed.rows if name_in(row) in self._folders
            ]
            for folder, extras in (*named, *listed.local):
                if leads_out(folder) or len(self.read) > _MOST_MEMBERS:
                    continue
                if folder not in self.read:
                    self.read[folder] = read_manifest(self._files, folder, with_requirements=False)
                manifest = self.read[folder]
                for extra in ("", *(each for each in extras if expands_extras or DEVELOPMENT.fullmatch(each))):
                    if (folder, extra) not in seen:
                        seen.add((folder, extra))
                        pending.append(manifest.extras.get(extra, Requirements()) if extra else manifest.requires)
        return rows


def _patterns(document: object) -> list[str]:
    workspace = table(document, "tool", "uv", "workspace")
    return [*texts(workspace.get("members")), *(f"!{each}" for each in texts(workspace.get("exclude")))]


def _workspace_of(files: Files, folder: str) -> str | None:
    if files.read(within(folder, "pyproject.toml")) is None:
        return None
    for above in upwards(folder)[1:]:
        text = read_text(files, path := within(above, "pyproject.toml")) or ""
        if "workspace" in text and is_member(folder, above, _patterns(read_toml(path, text))):
            return above
    return None


def _members(files: Files, top: Manifest) -> dict[str, str]:
    """Each one's folder by its name."""
    patterns = _patterns(top.pyproject)
    manifests = (path for path in (files.paths() if patterns else ()) if path.endswith("/pyproject.toml"))
    named = (
        (re.search(r"""(?ms)^\[project].*?^name\s*=\s*["']([\w.-]+)""", read_text(files, path) or ""), folder_of(path))
        for path in sorted(manifests)
        if is_member(folder_of(path), top.folder, patterns)
    )
    return {canonical(found[1]): folder for found, folder in named if found}
