"""Reading a repository's manifests, however an editor saved them."""

import codecs
import fnmatch
import posixpath
from collections.abc import Collection, Iterable
from pathlib import PurePosixPath
from typing import Any, Protocol

_MARKS = {codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


class Files(Protocol):
    def paths(self) -> Collection[str]:
        """Walks the whole tree."""

    def read(self, path: str) -> bytes | None:
        """The content of a regular file; None for anything else."""


def read_text(files: Files, path: str) -> str | None:
    """The same for a Windows checkout as for its commit. PowerShell writes `pip freeze > FILE` as UTF-16."""
    content = files.read(path)
    if content is None:
        return None
    return content.decode(_MARKS.get(content[:2], "utf-8-sig"), errors="replace").replace("\r\n", "\n")


def first_in(files: Files, folder: str, names: Iterable[str]) -> str | None:
    return next((within(folder, name) for name in names if files.read(within(folder, name)) is not None), None)


def table(document: object, *keys: str) -> dict[str, Any]:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def tables(value: object) -> list[dict[str, Any]]:
    """Of a setting that is one table or a list of them."""
    return [each for each in (value if isinstance(value, list) else [value]) if isinstance(each, dict)]


def texts(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []


def within(folder: str, path: str) -> str:
    """The path from the repository's root, which is `.`."""
    return posixpath.normpath(posixpath.join(folder, path))


def folder_of(path: str) -> str:
    return posixpath.dirname(path) or "."


def upwards(folder: str) -> list[str]:
    return [str(each) for each in (PurePosixPath(folder), *PurePosixPath(folder).parents)]


def leads_out(path: str) -> bool:
    return path.split("/")[0] in ("", "..")


def is_member(folder: str, root: str, patterns: Iterable[str]) -> bool:
    """By a workspace's patterns, of which one that starts with `!` excludes."""
    found = False
    for pattern in patterns:
        whole = within(root, pattern.removeprefix("!"))
        if fnmatch.fnmatchcase(folder, whole) and ("**" in whole or whole.count("/") == folder.count("/")):
            found = not pattern.startswith("!")
    return found
