"""The gate score: mostly evidence, and a little of what the reviewer says of itself."""

from worker.model.result import Score
from worker.model.review import Case
from worker.model.witness import Tier

_EVIDENCE: dict[Tier, float] = {"MODEL": 0.2, "GROUNDED": 0.5, "REPRODUCED": 0.8, "VERIFIED": 0.9}
# Smaller than any step in evidence but the last, so that a confidence of 1.0 cannot carry a finding.
_CONFIDENCE = 0.1
_UNSTATED_CONFIDENCE = 0.5
_ABSENT_SYMBOL = -0.1


def score_of(case: Case, tier: Tier) -> Score:
    stated = case.finding.confidence
    parts = {
        "evidence": _EVIDENCE[tier],
        "confidence": round(_CONFIDENCE * (_UNSTATED_CONFIDENCE if stated is None else stated), 3),
    }
    if case.places and case.places[0]["symbol_found"] is False:
        parts["absent_symbol"] = _ABSENT_SYMBOL
    return Score(value=round(sum(parts.values()), 3), parts=parts)
