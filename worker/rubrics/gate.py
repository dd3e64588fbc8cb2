"""From rules to points, and from points to PASS, WARN or BLOCK."""

from worker.rubrics.artifact import Artifact
from worker.rubrics.rubric import Dimension, Gates
from worker.rubrics.rules import outcome_of, remedy_for, wanted_by
from worker.rubrics.scorecard import Found, Gap, Gate, Scored


def scored(dimension: Dimension, artifact: Artifact) -> tuple[Scored, list[Gap]]:
    found, gaps = list[Found](), list[Gap]()
    for rule in dimension.evidence_required:
        wanted, outcome = wanted_by(rule), outcome_of(rule, artifact)
        if isinstance(outcome, str):
            remedy = rule.remediation or dimension.remediation or remedy_for(rule)
            gaps.append(Gap(dimension=dimension.id, missing=f"{wanted} ({outcome})", remedy=remedy))
        else:
            found += (Found(rule=wanted, file=at.file, line=at.line, field=at.field, text=at.text) for at in outcome)
    points = dimension.weight if not gaps else dimension.weight // 2 if found else 0
    return {"id": dimension.id, "score": points, "max": dimension.weight, "evidence-found": found}, gaps


def gate_of(score: int, gates: Gates) -> Gate:
    return "BLOCK" if score < gates.block_below else "WARN" if score < gates.warn_below else "PASS"
