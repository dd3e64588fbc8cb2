"""What the rules may ask of an artifact. Reading and grounding are the pipeline's work."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from worker.model.witness import Tier


@dataclass(frozen=True, slots=True)
class Spot:
    """Where evidence stands. In a result that is a `field`, such as `findings[0].title`, in place of a line."""

    file: str
    line: int | None = None
    field: str | None = None
    text: str = ""


@dataclass(frozen=True, slots=True)
class Citation:
    """`spot.text` is the place as cited. `anchor` is the place in the source, or None if it does not ground."""

    spot: Spot
    anchor: tuple[str, int | None] | None


@dataclass(frozen=True)
class Facts:
    """What became of the artifact's findings."""

    # Why it is not a finished review, as a clause; None if it is one.
    unfinished: str | None
    # One for each of the reviewers' findings. One that could not be read is MODEL.
    tiers: Sequence[Tier]
    gaps: Sequence[str]
    reliability: float | None


class Artifact(Protocol):
    """A search answers with the first spot, or with a clause that says why there is none."""

    @property
    def ref(self) -> str: ...

    @property
    def facts(self) -> Facts: ...

    @property
    def citations(self) -> Sequence[Citation]: ...

    def section(self, name: str) -> Spot | str: ...

    def pattern(self, pattern: str) -> Spot | str: ...

    def seal(self) -> Spot | str: ...
