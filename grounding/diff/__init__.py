"""The change under review, from two revisions or from a unified diff."""

from grounding.diff.change import DiffError, Edit, FileChange, Hunk
from grounding.diff.whole import Diff

__all__ = ["Diff", "DiffError", "Edit", "FileChange", "Hunk"]
