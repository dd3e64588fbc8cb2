"""The outcome of the runs, as a value."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Ruling:
    outcome: Literal["reproduced", "not_reproduced", "inconclusive"]
    code: str
    reason: str


def doubt(code: str, reason: str) -> Ruling:
    return Ruling("inconclusive", code, reason)
