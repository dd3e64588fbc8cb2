"""Finds the folders that a project's headers are in, with no help from its build system."""

from __future__ import annotations

import os
import re
from functools import cached_property

from .tokens import code_of, directives, read_text

_USUAL = ("", "include", "src")
_HEADER = re.compile(r'"([^"]+)"|<([^>]+)>')


class Includes:
    """Follows every `#include`, whatever `#if` it is under. Paths are relative to the root."""

    def __init__(self, root: str, near: list[str], system: list[str]) -> None:
        self._root, self._near, self._system = root, near, system
        above = [folder for start in near for folder in ancestors(start)]
        usual = (os.path.normpath(os.path.join(folder, name)) for folder in above for name in _USUAL)
        # For `"name"`. A project's own `string.h` must not hide the system's, so `<name>` looks there first.
        self.folders = [folder for folder in dict.fromkeys((*near, *usual)) if os.path.isdir(f"{root}/{folder}")]
        self.files: set[str] = set()

    def follow(self, text: str, folder: str) -> None:
        pending = [(text, folder)]
        while pending:
            text, folder = pending.pop()
            for name, rest in directives(code_of(text)):
                header = _HEADER.match(rest) if name == "include" else None
                path = self._find(header[1] or header[2], folder, bool(header[1])) if header else None
                if path and path not in self.files:
                    self.files.add(path)
                    pending.append((read_text(f"{self._root}/{path}"), os.path.dirname(path) or "."))

    def _find(self, name: str, beside: str, quoted: bool) -> str | None:
        of_system = any(os.path.isfile(f"{folder}/{name}") for folder in self._system)
        if os.path.isabs(name) or (of_system and not quoted):
            return None
        for folder in (beside, *self.folders) if quoted else self.folders:
            path = os.path.normpath(f"{folder}/{name}")
            if not path.startswith("../") and os.path.isfile(f"{self._root}/{path}"):
                return path
        found = [path for path in self._by_name.get(os.path.basename(name), ()) if path.endswith(f"/{name}")]
        if of_system or not found:
            return None
        path = min(found, key=lambda path: (-_shared(path, beside), -_shared(path, self._near[-1]), len(path), path))
        self.folders.append(path[: -len(name) - 1])
        return path

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        paths: dict[str, list[str]] = {}
        for folder, _, names in os.walk(self._root):
            for name in names:
                if os.path.isfile(f"{folder}/{name}"):
                    paths.setdefault(name, []).append(f"{folder}/{name}"[len(self._root) + 1 :])
        return paths


def ancestors(folder: str) -> list[str]:
    """From the folder itself up to the root, which is `.`."""
    parts = [] if folder == "." else folder.split("/")
    return [*("/".join(parts[:count]) for count in range(len(parts), 0, -1)), "."]


def _shared(one: str, other: str) -> int:
    return len({*ancestors(one)} & {*ancestors(other)})
