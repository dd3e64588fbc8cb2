"""A whole change: its files, and the source as it was before."""

from collections.abc import Iterable
from typing import Self

from grounding.diff.change import FileChange
from grounding.diff.revisions import compare
from grounding.source import Commit, Folder, Source


class Diff:
    def __init__(self, base: Source, changes: Iterable[FileChange]) -> None:
        self.base = base
        """The source before the change: the merge base, or the head with the diff reversed."""
        self.changes = {change.path: change for change in changes}
        """By the name at the head; a deleted file by its last name."""
        self.renamed = {c.old_path: c for c in self.changes.values() if c.old_path not in (None, c.path)}

    @classmethod
    def between(cls, base: str, head: Commit | Folder) -> Self:
        """What the head changed since its merge base with the revision `base`."""
        return cls(*compare(base, head))

    @classmethod
    def from_unified(cls, text: str | bytes, head: Source) -> Self:
        """The change that a unified diff describes. `head` is the source with the diff applied."""
        # Most runs have no such diff, and start faster without its reader.
        from grounding.diff.reverse import reverse
        from grounding.diff.unified import parse

        return cls(*reverse(parse(text), head))

    @property
    def is_empty(self) -> bool:
        return not self.changes
