"""The runs that a proof is made of, beyond the probe as it was given."""

from dataclasses import dataclass
from enum import StrEnum

from sandbox.tree import Tree


class Control(StrEnum):
    # The cited lines raise a tripwire, which abandons the probe's innermost statement; the probe then goes on.
    KNOCK_OUT = "knock_out"
    # The finding's suggestion stands in place of the cited lines.
    FIX = "fix"
    # The source as it was before the change.
    BASE = "base"
    # The head with the cited lines as the base has them: deleted ones put back, or changed ones changed back.
    RESTORED = "restored"


# Neither can leave a statement half done and go on soundly.
WITHOUT_KNOCK_OUT = ("c", "c++")


@dataclass(frozen=True)
class Base:
    """The source before the change, and what the change did to the cited lines."""

    tree: Tree
    # The cited file's name there; None if the change added the file.
    path: str | None
    # The change wrote the cited lines, and did not just move or rework them.
    wrote_cited_lines: bool = False
    # For deleted lines: each run of the base's lines that holds some of them, and the head's lines in its place.
    edits: tuple[tuple[range, range], ...] = ()


# Each run orders its sets differently, so that a behaviour which depends on that order shows as flaky. A control has
# the first run's seed, so that it differs from that run in nothing but the cited lines.
RUN_SEEDS = (1, 2, 3)
CONTROL_SEED = RUN_SEEDS[0]
