"""The source that a probe runs against, and the checks that make it safe to write out."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, Protocol

from sandbox.fault import Fault, brief

MAX_BYTES = 1024**3
MAX_ENTRIES = 250_000
_MAX_PATH_BYTES = 3000
_MAX_DEPTH = 100
_LINK = 0o120000


class Tree(Protocol):
    def digest(self) -> str:
        """A hexadecimal key of the content."""

    def files(self) -> Iterator[tuple[str, int, bytes]]:
        """Each file's path, git mode, and content or link target."""

    def read(self, path: str) -> bytes | None:
        """The content of a regular file; None for anything else."""


@dataclass(frozen=True)
class Entry:
    kind: Literal["folder", "file", "link"]
    path: str
    mode: int = 0o755
    content: bytes = b""


def entries(tree: Tree) -> Iterator[Entry]:
    """What to create, in order. Links come last, so nothing is written through one; any that leads out is skipped."""
    folders: set[str] = set()
    taken: set[str] = set()
    links = []
    size = 0
    for path, mode, content in tree.files():
        parts = _parts(path)
        parents = ["/".join(parts[:depth]) for depth in range(1, len(parts))]
        if path in taken or path in folders or not taken.isdisjoint(parents):
            raise _unsafe(path)
        taken.add(path)
        size += len(content)
        if size > MAX_BYTES or len(taken) + len(folders) > MAX_ENTRIES:
            raise Fault(
                "tree_too_large",
                f"The source is over the sandbox's limit of {MAX_BYTES // 1024**2:,} MiB or {MAX_ENTRIES:,} files and "
                "folders; check a smaller tree.",
            )
        yield from (Entry("folder", parent) for parent in parents if parent not in folders)
        folders.update(parents)
        if mode != _LINK:
            yield Entry("file", path, 0o755 if mode & 0o100 else 0o644, content)
        elif _stays_inside(path, content):
            links.append(Entry("link", path, 0o777, content))
    yield from links


def _parts(path: str) -> list[str]:
    parts = path.encode(errors="surrogateescape").split(b"/")
    odd = any(part in (b"", b".", b"..") or b"\0" in part or len(part) > 255 for part in parts)
    if odd or len(parts) > _MAX_DEPTH or sum(map(len, parts)) > _MAX_PATH_BYTES:
        raise _unsafe(path)
    return path.split("/")


def _stays_inside(path: str, target: bytes) -> bool:
    if not 0 < len(target) <= _MAX_PATH_BYTES or b"\0" in target:
        return False
    reached = posixpath.normpath(posixpath.join(posixpath.dirname(path), target.decode(errors="surrogateescape")))
    return reached.split("/")[0] not in ("", "..")


def _unsafe(path: str) -> Fault:
    return Fault("tree_unsafe", f"The source has a path that no checkout could hold, `{brief(path)}`; remove it.")
