"""Why something that the model offered is not taken."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Refusal:
    code: str
    # A clause, to be set into a sentence.
    why: str
