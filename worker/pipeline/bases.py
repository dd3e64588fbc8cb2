"""What the base control needs to know of a change."""

import threading
from functools import cached_property

from grounding.diff import Diff, FileChange
from grounding.source import Source
from sandbox.controls import Base
from sandbox.place import Place
from worker.sources.checkout import Snapshot


class Bases:
    def __init__(self, head: Source, diff: Diff) -> None:
        self._head, self._diff, self._tree = head, diff, Snapshot(diff.base)
        # A diff works its edits out when they are first asked for, and probes run in threads.
        self._lock = threading.Lock()

    def of(self, place: Place) -> Base:
        change = self._diff.changes.get(place.path)
        if change is None:
            return Base(self._tree, place.path)
        first, last = place.span
        with self._lock:
            if place.side == "RIGHT":
                return Base(self._tree, change.old_path, self._wrote(change, first, last))
            edits = (
                (edit.old, edit.new)
                for edit in change.edits
                if max(first, edit.old.start) < min(last + 1, edit.old.stop)
            )
            return Base(self._tree, change.old_path, edits=tuple(edits))

    def _wrote(self, change: FileChange, first: int, last: int) -> bool:
        """A line that the change deleted anywhere and added here has been moved, with whatever defect it had."""
        rows = _rows(self._head, change.path)
        added = [
            rows[line - 1] for line in range(first, min(last, len(rows)) + 1) if change.changes("RIGHT", line, line)
        ]
        return any(row and row not in self._deleted for row in added)

    @cached_property
    def _deleted(self) -> set[bytes]:
        deleted: set[bytes] = set()
        for change in self._diff.changes.values():
            rows = _rows(self._diff.base, change.old_path) if change.old_path else []
            for edit in change.edits:
                deleted.update(rows[edit.old.start - 1 : edit.old.stop - 1])
        return deleted


def _rows(source: Source, path: str) -> list[bytes]:
    return [b"".join(row.split()) for row in (source.read(path) or b"").split(b"\n")]
