"""The change between a base revision and a head."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from grounding.diff.change import DiffError, Edit, FileChange
from grounding.source import Commit, Folder
from grounding.source.git import find_commit, open_repository

if TYPE_CHECKING:
    import pygit2

_RENAME_CANDIDATES = 5_000


def compare(base: str, head: Commit | Folder) -> tuple[Commit, list[FileChange]]:
    """The merge base, and each file that differs from it."""
    from pygit2.enums import DeltaStatus, DiffFind, DiffOption

    folder = head.repository if isinstance(head, Commit) else head.root
    repository, prefix = open_repository(folder)
    tip = find_commit(repository, head.id if isinstance(head, Commit) else "HEAD")
    fork = repository.merge_base(find_commit(repository, base).id, tip.id)
    if fork is None:
        remedy = "this clone is shallow, so fetch more history" if repository.is_shallow else "check the base"
        raise DiffError(f"The base {base!r} and the head have no commit in common; {remedy}.")

    tree = find_commit(repository, str(fork)).tree
    options = DiffOption.INDENT_HEURISTIC | DiffOption.INCLUDE_TYPECHANGE | DiffOption.FORCE_TEXT
    if isinstance(head, Commit):
        diff = tree.diff_to_tree(tip.tree, options, context_lines=0)
    elif repository.is_bare:
        raise DiffError(f"{folder} is a bare repository with no files of its own; name a head revision.")
    else:
        options |= DiffOption.INCLUDE_UNTRACKED | DiffOption.RECURSE_UNTRACKED_DIRS | DiffOption.SHOW_UNTRACKED_CONTENT
        diff = tree.diff_to_workdir(options, context_lines=0)
    diff.find_similar(DiffFind.FIND_RENAMES | DiffFind.FIND_FOR_UNTRACKED, rename_limit=_RENAME_CANDIDATES)

    def inside(path: str) -> str | None:
        return path.removeprefix(prefix) if path.startswith(prefix) else None

    changes = []
    for index, delta in enumerate(diff.deltas):
        old = None if delta.status in (DeltaStatus.ADDED, DeltaStatus.UNTRACKED) else inside(delta.old_file.path)
        new = None if delta.status == DeltaStatus.DELETED else inside(delta.new_file.path)
        if old or new:
            changes.append(FileChange(old, new, partial(_edits, diff, index)))
    return Commit(folder, str(fork)), changes


def _edits(diff: pygit2.Diff, index: int) -> Iterator[Edit]:
    patch = diff[index]
    for hunk in patch.hunks if patch else ():
        # A side with no lines names the line before it.
        old, new = hunk.old_start + (hunk.old_lines == 0), hunk.new_start + (hunk.new_lines == 0)
        yield Edit(range(old, old + hunk.old_lines), range(new, new + hunk.new_lines))
