"""The files of one commit, read from git's objects."""

from __future__ import annotations

import threading
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

from grounding.source.git import find_commit, open_repository
from grounding.source.interface import LINK_MODE, Entry, SourceError, is_inside

if TYPE_CHECKING:
    import pygit2


class Commit:
    """A commit of a repository, bare or not. Given a sub-folder of a work tree, it holds just that folder."""

    def __init__(self, repository: Path, revision: str) -> None:
        self.repository = repository
        self._git, self._prefix = open_repository(repository)
        commit = find_commit(self._git, revision)
        self.id = str(commit.id)
        self._tree = commit.tree
        # libgit2's objects may be used by one thread at a time.
        self._lock = threading.RLock()

    def paths(self) -> Collection[str]:
        return self._modes.keys()

    def entry(self, path: str) -> Entry | None:
        with self._lock:
            found = self._find(path)
            if found is None:
                return None
            if found.type_str != "blob":
                return Entry("folder" if found.type_str == "tree" else "submodule")
            content = self._content(path, found)
            if found.filemode == LINK_MODE:
                return Entry("link", target=content.decode(errors="replace"))
            return Entry("file", len(content))

    def read(self, path: str) -> bytes | None:
        with self._lock:
            found = self._find_file(path)
            return None if found is None else self._content(path, found)

    def blob_id(self, path: str) -> str | None:
        with self._lock:
            found = self._find_file(path)
            return None if found is None else str(found.id)

    def digest(self) -> str:
        with self._lock:
            root = self._root()
            return str((self._tree if root is None else root).id)

    def files(self) -> Iterator[tuple[str, int, bytes]]:
        for path, mode in self._modes.items():
            with self._lock:
                content = self._content(path, self._tree[self._prefix + path])
            yield path, mode, content

    @cached_property
    def _modes(self) -> dict[str, int]:
        modes = {}
        with self._lock:
            root = self._root()
            folders = [] if root is None else [("", root)]
            while folders:
                prefix, tree = folders.pop()
                for child in tree:
                    # Nothing stops a hand-made tree from holding `..` or `.git`.
                    if not is_inside(child.name or ""):
                        continue
                    if child.type_str == "tree":
                        folders.append((f"{prefix}{child.name}/", cast("pygit2.Tree", child)))
                    elif child.type_str == "blob":
                        modes[f"{prefix}{child.name}"] = int(child.filemode or 0)
        return dict(sorted(modes.items()))

    def _root(self) -> pygit2.Tree | None:
        if not self._prefix:
            return self._tree
        folder = self._prefix.removesuffix("/")
        if folder in self._tree and self._tree[folder].type_str == "tree":
            return cast("pygit2.Tree", self._tree[folder])
        return None

    def _find(self, path: str) -> pygit2.Object | None:
        try:
            return self._tree[self._prefix + path] if is_inside(path) else None
        except (KeyError, TypeError):  # the second for a name that is no Unicode
            return None

    def _find_file(self, path: str) -> pygit2.Object | None:
        found = self._find(path)
        return found if found is not None and found.type_str == "blob" and found.filemode != LINK_MODE else None

    def _content(self, path: str, blob: pygit2.Object) -> bytes:
        try:
            return self._git[blob.id].read_raw()
        except KeyError as error:
            raise SourceError(f"The clone lacks the content of {path}; clone it without `--filter`.") from error
