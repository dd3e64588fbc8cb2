"""Rule 4 for a language that has no knock-out. Part of the rule, and as pure.

One of these must show that the behaviour depends on the cited code:

a. A crash's stack passes through the cited lines. Rule 1 has shown that it does not end in the probe.
b. With the suggestion in their place, the behaviour is gone and the probe runs to its end.
c. The same, with the base's text in their place. The base as a whole will not do: it differs in the rest of the change.
"""

from collections.abc import Mapping, Sequence

from sandbox.behaviour import lingers
from sandbox.controls import Control
from sandbox.fault import brief
from sandbox.hindrance import hindered
from sandbox.place import Place
from sandbox.probe import Expectation, Prints
from sandbox.rule import earned
from sandbox.ruling import Ruling, doubt
from sandbox.run import Run
from sandbox.wording import expected, observed

# A control's run, or why there is none.
Tried = Run | str

_EDITS = {Control.FIX: "the suggestion in place of {}", Control.RESTORED: "{} as on the base"}


def judge_dependence(expect: Expectation, place: Place, runs: Sequence[Run], tried: Mapping[Control, Tried]) -> Ruling:
    """For three runs to which the rule has no objection."""
    # a.
    if all(run.raised and run.raised.crash and run.raised.through_cited for run in runs):
        return earned(expect, runs, f"with {place.lines} on a stack of the report")
    doubts = []
    # b. and c.
    for control, run in tried.items():
        edit = _EDITS[control].format(place.lines)
        if not (failure := unserved(expect, runs[0], run, edit)):
            return earned(expect, runs, f"and not with {edit}")
        doubts.append(failure)
    remedy = "add a `suggestion` that cures it"
    if raised := runs[0].raised:
        remedy = brief(raised.remedy, 200) or f"{remedy}, or cite the line that crashes"
    reason = f"The probe {observed(runs[0])}, but nothing shows that this depends on {place.lines}; {remedy}."
    return doubts[0] if doubts else doubt("no_control", reason)


def unserved(expect: Expectation, run: Run, control: Tried, edit: str) -> Ruling | None:
    """Why a run with the cited lines edited does not show that they are the cause."""
    remedy = "a control counts only if the probe runs to its end in it"
    if isinstance(control, str):
        return doubt("control_failed", f"The probe could not be tried with {edit}: {control}.")
    if lingers(expect, run, control):
        reason = f"The probe would also {expected(expect)} with {edit}, so that code is not shown to be the cause"
        return doubt("survives_edit", f"{reason}; let the outcome come from the call itself.")
    is_silenced = isinstance(expect, Prints) and (control.status != 0 or not control.stdout.text.strip())
    if is_silenced:
        remedy += ", prints something else and exits with 0"
    if hindered(expect, control) or control.raised or control.status < 0 or is_silenced:
        return doubt("control_failed", f"With {edit} the probe {observed(control)}, which proves nothing; {remedy}.")
    if not control.ran_to_end:
        reason = f"With {edit} the code ended the process or its output, which proves nothing"
        return doubt("control_failed", f"{reason}; {remedy}.")
    return None
