"""Reading the repository's files as text, however an editor saved them."""

import codecs
import posixpath
from collections.abc import Collection
from typing import Protocol

_MARKS = {codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


class LockError(Exception):
    """The lock file cannot be used. Its text is one sentence with the remedy."""


class Files(Protocol):
    def paths(self) -> Collection[str]:
        """Walks the whole tree, so only a build asks."""

    def read(self, path: str) -> bytes | None:
        """The content of a regular file; None for anything else."""


def read_text(files: Files, path: str) -> str | None:
    """The same for a Windows checkout as for its commit. PowerShell writes `pip freeze > FILE` as UTF-16."""
    content = files.read(path)
    if content is None:
        return None
    return content.decode(_MARKS.get(content[:2], "utf-8-sig"), errors="replace").replace("\r\n", "\n")


def within(folder: str, path: str) -> str:
    """The path from the repository's root, which is `.`."""
    return posixpath.normpath(posixpath.join(folder, path))


def folder_of(path: str) -> str:
    return posixpath.dirname(path) or "."


def leads_out(path: str) -> bool:
    return path.split("/")[0] in ("", "..")
