"""Finding lock files, and naming their images."""

import hashlib
import posixpath
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePosixPath

from sandbox.fault import brief
from sandbox.languages.names import RUNNABLE
from sandbox.locks.text import Files, LockError, folder_of, read_text, within

# Of several in one folder, the first serves.
READABLE = {
    "python": ("uv.lock", "poetry.lock", "requirements.txt"),
    "javascript": ("pnpm-lock.yaml", "npm-shrinkwrap.json", "package-lock.json"),
}
# Each with a command that writes a readable one.
_UNREADABLE = {
    "python": {
        "Pipfile.lock": "pipenv requirements --dev > requirements.txt",
        "pdm.lock": "pdm export --output requirements.txt",
    },
    "javascript": {
        "yarn.lock": "pnpm import",
        "bun.lock": "npm install --package-lock-only",
        "bun.lockb": "npm install --package-lock-only",
    },
}
# A lock file below one of these is built only when it is asked for.
_ASIDE = frozenset(
    {"test", "tests", "testdata", "e2e", "fixture", "fixtures", "example", "examples", "sample", "samples", "demo"}
    | {"demos", "doc", "docs", "benchmark", "benchmarks", "template", "templates", "vendor", "third_party"}
    | {"node_modules", "playground"}
)
# Raised when the same files come to give a different image.
_RECIPE = 1


@dataclass(frozen=True)
class Lock:
    language: str
    path: str

    @property
    def folder(self) -> str:
        return folder_of(self.path)

    @property
    def kind(self) -> str:
        return posixpath.basename(self.path)

    @property
    def is_readable(self) -> bool:
        return self.kind in READABLE[self.language]

    @property
    def conversion(self) -> str:
        """For one that is not readable, the end of a sentence."""
        return (
            f"commit a lock file that prooftier reads (`{_UNREADABLE[self.language][self.kind]}` writes one), "
            "or name an image with `--image`"
        )

    def image(self, files: Files) -> str:
        """Raises `LockError`. A large lock file is hashed and not parsed, since every review asks."""
        if not self.is_readable:
            raise LockError(f"prooftier does not read {brief(self.path)}; {self.conversion}.")
        content = _CONTENTS.get(self.kind, _node_content)(files, self)
        digest = hashlib.sha256(ascii((_RECIPE, self.path, content)).encode()).hexdigest()
        return f"prooftier-packages-{self.language}:{digest[:24]}"


def nearest(files: Files, folder: str, language: str) -> Lock | None:
    """The lock file that serves the files of this folder."""
    family = RUNNABLE[language]
    for above in map(str, (PurePosixPath(folder), *PurePosixPath(folder).parents)):
        for name in _names(family):
            if files.read(within(above, name)) is not None:
                return Lock(family, within(above, name))
    return None


def survey(files: Files, language: str) -> tuple[list[Lock], list[Lock]]:
    """The lock files of the repository's main projects, and the others: nested ones, fixtures and examples."""
    names = _names(RUNNABLE[language])
    folders = sorted({folder_of(path) for path in files.paths() if posixpath.basename(path) in names})
    main: list[Lock] = []
    others: list[Lock] = []
    for folder in folders:
        if (lock := nearest(files, folder, language)) and lock.folder == folder:
            parts = PurePosixPath(folder).parts
            aside = any(part.strip("_").lower() in _ASIDE or part.startswith(".") for part in parts)
            (others if aside or (parts and nearest(files, folder_of(folder), language)) else main).append(lock)
    return main, others


def _names(language: str) -> tuple[str, ...]:
    return (*READABLE.get(language, ()), *_UNREADABLE.get(language, ()))


# The readers are imported on first use: a repository with no lock file should not wait for their parsers.


def _requirements_content(files: Files, lock: Lock) -> object:
    from sandbox.locks.projects import read_project
    from sandbox.locks.requirements import read_requirements

    found = read_requirements(files, lock.path)
    return found.wanted, found.constraints, [read_project(files, folder) for folder in (lock.folder, *found.local)]


def _python_content(files: Files, lock: Lock) -> object:
    from sandbox.locks.projects import read_project

    return read_text(files, lock.path), read_project(files, lock.folder)


def _node_content(files: Files, lock: Lock) -> object:
    from sandbox.locks.node_settings import npmrc, pnpm_workspace

    return read_text(files, lock.path), npmrc(files, lock.folder), pnpm_workspace(files, lock.folder)


_CONTENTS: dict[str, Callable[[Files, Lock], object]] = {
    "requirements.txt": _requirements_content,
    "uv.lock": _python_content,
    "poetry.lock": _python_content,
}
