"""What becomes of a finding, and whether it blocks the change."""

from collections.abc import Sequence

from worker.model.finding import Finding, Severity
from worker.model.result import Disposition, Reasoned
from worker.model.review import Case
from worker.model.witness import Tier

_CONFIDENT = 0.7
_TOO_MANY_TO_MISPLACE = 3


def disposition_of(case: Case, origin: str | None = None) -> tuple[Disposition, Reasoned]:
    """The first rule that applies."""
    if case.grounding == "not_found":
        return "dropped", Reasoned(code="no_such_place", reason="The cited file or line does not exist.")
    if case.grounding == "refuted":
        return "suppressed", Reasoned(code="refuted", reason="The code refutes the finding's claim.")
    if case.anchor and not case.anchor["in_diff"]:
        return "aggregated", Reasoned(code="outside_diff", reason="It is about code outside the change.")
    if origin == "pre_existing":
        return "aggregated", Reasoned(code="pre_existing", reason="The base has this behaviour too.")
    return "posted", Reasoned(code="posted", reason="No rule holds it back.")


def severity_of(finding: Finding) -> Severity:
    return finding.severity or ("warning" if (finding.confidence or 0) >= _CONFIDENT else "info")


def blocks(severity: Severity, tier: Tier, disposition: Disposition, origin: str | None = None) -> bool:
    """An opinion never blocks, however it is labelled. What the change broke blocks, even outside the diff."""
    return severity == "critical" and tier != "MODEL" and (disposition == "posted" or origin == "introduced")


def wrong_checkout(cases: Sequence[Case], empty_diff: bool) -> Reasoned | None:
    """A review of the wrong code has nothing that blocks, and must not read as an approval."""
    if empty_diff:
        reason = "The change is empty; check that the base and the head, or the diff, are those of the review."
        return Reasoned(code="empty_diff", reason=reason)
    if len(cases) >= _TOO_MANY_TO_MISPLACE and all(case.grounding == "not_found" for case in cases):
        reason = f"None of the {len(cases)} findings cites a place that exists; check the repository and the commit."
        return Reasoned(code="all_dropped", reason=reason)
    return None
