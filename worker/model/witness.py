"""Witnesses, and the one rule that makes a tier of them.

A finding's tier is the highest that any of its witnesses earned. A maximum does not depend on order or
repetition, and witnesses are only ever added, so a tier cannot fall.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

Tier = Literal["MODEL", "GROUNDED", "REPRODUCED", "VERIFIED"]
Step = Literal["grounding", "reproduction", "verification", "challenge"]

TIERS: tuple[Tier, ...] = get_args(Tier)

_EARNS: dict[tuple[Step, str], Tier] = {
    ("grounding", "matched"): "GROUNDED",
    ("reproduction", "reproduced"): "REPRODUCED",
    ("verification", "verified"): "VERIFIED",
}


@dataclass(frozen=True, slots=True)
class Witness:
    """What one step saw. A failed attempt is a witness of tier MODEL: history, and no evidence."""

    step: Step
    outcome: str
    code: str
    reason: str
    evidence: dict[str, Any] = field(default_factory=dict)

    @property
    def tier(self) -> Tier:
        return _EARNS.get((self.step, self.outcome), "MODEL")


def tier_of(witnesses: Iterable[Witness]) -> Tier:
    return max((witness.tier for witness in witnesses), key=TIERS.index, default=TIERS[0])
