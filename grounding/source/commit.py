"""The files of one commit, read from git's objects."""

from __future__ import annotations

import threading
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, cast

from grounding.source.git import find_commit, open_repository
from grounding.source.interface import LINK_MODE, SUBMODULE_MODE, Entry, SourceError, is_inside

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
        return self._paths

    def entry(self, path: str) -> Entry | None:
        with self._lock:
            found = self._find(path)
            if found is None:
                return None
            if found.type_str != "blob":
                return Entry("folder" if found.type_str == "tree" else "submodule")
            content = self._content(path, str(found.id))
            if found.filemode == LINK_MODE:
                return Entry("link", target=content.decode(errors="replace"))
            return Entry("file", len(content))

    def read(self, path: str) -> bytes | None:
        with self._lock:
            found = self._find_file(path)
            return None if found is None else self._content(path, str(found.id))

    def blob_id(self, path: str) -> str | None:
        with self._lock:
            found = self._find_file(path)
            return None if found is None else str(found.id)

    def digest(self) -> str:
        with self._lock:
            root = self._root()
            return str((self._tree if root is None else root).id)

    def files(self) -> Iterator[tuple[str, int, bytes]]:
        for path in self.paths():
            yield path, self.listing()[path][0], self.content(path)

    def listing(self) -> Mapping[str, tuple[int, str]]:
        """The git mode and the id of each file, link and submodule."""
        return self._listing

    def content(self, path: str) -> bytes:
        """Of a file or a link in the listing."""
        with self._lock:
            return self._content(path, self._listing[path][1])

    @cached_property
    def _paths(self) -> Collection[str]:
        return {path: None for path, (mode, _) in self._listing.items() if mode != SUBMODULE_MODE}.keys()

    @cached_property
    def _listing(self) -> dict[str, tuple[int, str]]:
        listing = {}
        with self._lock:
            root = self._root()
            folders = [] if root is None else [("", root)]
            while folders:
                prefix, tree = folders.pop()
                for child in tree:
                    # Nothing stops a hand-made tree from holding `..` or `.git`.
                    if not is_inside(name := child.name or ""):
                        continue
                    if child.type_str == "tree":
                        folders.append((f"{prefix}{name}/", cast("pygit2.Tree", child)))
                    else:
                        listing[prefix + name] = int(child.filemode or 0), str(child.id)
        return dict(sorted(listing.items()))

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

    def _content(self, path: str, blob: str) -> bytes:
        try:
            return self._git[blob].read_raw()
        except KeyError as error:
            raise SourceError(f"The clone lacks the content of {path}; clone it without `--filter`.") from error
