"""What earns REPRODUCED. This module is pure: it reads the facts of the runs, and nothing else decides.

All four must hold:

1. The declared behaviour appears.
2. A cited line ran, in the repository's own file.
3. Three runs agree, each a new process with new scratch space.
4. A control run shows that the behaviour depends on the cited code.

Deleted lines cannot run on the head, so for them 2 and 4 are shown on the base: they run, and the behaviour is absent.

For a language that has no knock-out, `dependence` says what serves as 4.

`not_reproduced` is said only when the cited code ran, unhindered, and did something else. Every other failure is
`inconclusive`.
"""

from collections.abc import Sequence

from sandbox.behaviour import appears, exceptions, lingers, without_lost_effects
from sandbox.controls import RUN_SEEDS
from sandbox.fault import brief
from sandbox.hindrance import hindered
from sandbox.place import Place
from sandbox.probe import Exits, Expectation, Fails, Hangs, Returns
from sandbox.ruling import Ruling, doubt
from sandbox.run import Raised, Run
from sandbox.wording import expected, named, observed


def judge(expect: Expectation, place: Place, runs: Sequence[Run], knock_out: Run | None) -> Ruling | None:
    """The ruling, or None while it needs another run: three of the probe, then the knock-out."""
    if objection := objection_to(expect, place, runs):
        return objection
    if len(runs) < len(RUN_SEEDS) or knock_out is None:
        return None
    return _not_dependent(expect, place, runs[0], without_lost_effects(runs, knock_out)) or earned(
        expect, runs, f"and not with {place.lines} knocked out"
    )


def judge_deletion(
    expect: Expectation, place: Place, runs: Sequence[Run], restored: Run | None, base: Run | None
) -> Ruling | None:
    """The same for deleted lines: three runs on the head, one with the lines put back if they fit, and the base."""
    if objection := objection_to(expect, None, runs):
        return objection
    # 4. The base differs in the whole change. This tells the deletion from the rest of it.
    if restored and lingers(expect, runs[0], restored):
        return doubt(
            "survives_restoring",
            f"The probe would also {expected(expect)} with the deleted {place.lines} put back, so the deletion is not "
            "shown to be the cause; cite the change that is.",
        )
    if len(runs) < len(RUN_SEEDS) or base is None:
        return None
    return _not_absent_before(expect, place, runs[0], base) or earned(
        expect, runs, f"and not on the base, where the deleted {place.lines} ran"
    )


def earned(expect: Expectation, runs: Sequence[Run], control: str) -> Ruling:
    shown = "exited with status 0" if expect == Exits(0) else observed(runs[0])
    return Ruling("reproduced", "reproduced", f"The probe {shown} in {len(runs)} of {len(runs)} runs, {control}.")


def objection_to(expect: Expectation, watched: Place | None, runs: Sequence[Run]) -> Ruling | None:
    for number, run in enumerate(runs, 1):
        objection = hindered(expect, run) or (watched and _line_not_run(watched, run)) or not_shown(expect, run)
        if objection and number == 1:
            return objection
        # 3. Three runs agree.
        if objection:
            return hindered(expect, run) or doubt(
                "flaky",
                f"Run 1 did as declared but run {number} did not (it {observed(run)}); make the probe independent of "
                "chance, time and the order of sets.",
            )
    return None


def _line_not_run(place: Place, run: Run) -> Ruling | None:
    # 2. A cited line ran, in the repository's own file.
    if run.cited_line_ran:
        return None
    if run.other_copy:
        return doubt(
            "other_copy",
            f"The probe got {brief(run.other_copy)} instead of {brief(place.path)}; set `workdir`, or load the cited "
            "file by its path.",
        )
    remedy = "import that code and call it in the probe's own process"
    if run.raised and run.raised.crash:
        further = "cite the line that crashes, or give an input that gets further"
        remedy = "correct the probe's own code" if run.raised.by_probe else further
    reason = f"The probe {observed(run)} without running {place.lines} of {brief(place.path)}; {remedy}."
    return doubt("cited_line_not_run", reason)


def not_shown(expect: Expectation, run: Run) -> Ruling | None:
    # 1. The declared behaviour appears, and it is the repository's.
    if mistake := _mistake(expect, run):
        return mistake
    if isinstance(expect, Returns) and run.not_json:
        return doubt("not_json", f"The probe {observed(run)}, which is no JSON; print it in a `script` instead.")
    if isinstance(expect, Fails) and run.raised and not run.raised.assertion:
        remedy = f'if that is the defect, expect `{{"raises": "{brief(run.raised.names[0])}"}}`'
        return doubt("undeclared_failure", f"The test {observed(run)} instead of failing an assertion; {remedy}.")
    if not appears(expect, run):
        reason = f"The probe was to {expected(expect)}, but it {observed(run)}."
        return Ruling("not_reproduced", "behaviour_differs", reason)
    if isinstance(expect, Hangs) and run.stuck_at is None:
        return doubt(
            "hang_in_probe",
            "At the timeout the probe was waiting or looping in its own code; make one call that does not return.",
        )
    return None


def _mistake(expect: Expectation, run: Run) -> Ruling | None:
    raised = run.raised
    if slip := next((failure.slip for failure in exceptions(run) if failure.slip), None):
        return doubt("assertion_unfit", f"The test {brief(slip, 200)}.")
    if raised and raised.assertion and not isinstance(expect, Fails):
        reason = f"The test was to {expected(expect)}, but it {observed(run)}; if that is the defect, drop `expect`."
        return doubt("undeclared_failure", reason)
    if raised and raised.by_probe and not raised.assertion:
        return _own_exception(raised, "")
    if raised and raised.site is None and not raised.assertion:
        return doubt(
            "raised_by_probe",
            f"The probe ended with {named(raised)}, whose stack has no line of the repository; only an exception that "
            "comes out of it counts, so print the value and expect `prints`.",
        )
    if raised and raised.misuse:
        reason = f"The probe {observed(run)}, but it {brief(raised.misuse, 200)}"
        return doubt("probe_misuses_code", f"{reason}; hand the code only what a correct caller could.")
    return _own_exception(run.mistake, ", which was then caught") if run.mistake else None


def _own_exception(raised: Raised, fate: str) -> Ruling:
    if raised.crash:
        reason = f"The probe's own code crashed with {named(raised)}{fate}; only a crash in the repository counts"
        remedy = brief(raised.remedy, 200) or "print the value and expect `prints`"
        return doubt("raised_by_probe", f"{reason}, so {remedy}.")
    return doubt(
        "raised_by_probe",
        f"The probe's own code raised {named(raised)}{fate}; only an exception that comes out of the repository "
        "counts, so print the value and expect `prints`.",
    )


def _not_dependent(expect: Expectation, place: Place, run: Run, control: Run) -> Ruling | None:
    # 4. A control run shows that the behaviour depends on the cited code.
    if expect == Exits(0) and not run.computed_exit and lingers(expect, run, control):
        return doubt(
            "survives_knock_out",
            f"Status 0 is how any script ends, also with {place.lines} knocked out; exit with what the call returns, "
            "or print that and expect `prints`.",
        )
    if lingers(expect, run, control):
        return doubt(
            "survives_knock_out",
            f"The probe would also {expected(expect)} with {place.lines} knocked out, so that code is not shown to be "
            "the cause; let the outcome come from the call itself.",
        )
    starved = any(raised.excuse == "memory" for raised in exceptions(control))
    if hindered(expect, control) or starved or control.status < 0 or not control.cited_line_ran:
        what = observed(control) if control.cited_line_ran else "never reached that code"
        return doubt(
            "control_failed",
            f"With {place.lines} knocked out the probe {what}, which proves nothing; make it a few plain calls.",
        )
    return None


def _not_absent_before(expect: Expectation, place: Place, run: Run, base: Run) -> Ruling | None:
    # 2. The deleted lines ran, in the base's own file.
    if not base.cited_line_ran:
        return doubt(
            "cited_line_not_run",
            f"On the base the probe {observed(base)} without running {place.lines} of {brief(place.path)}; call that "
            "code in a way that both the base and the head accept.",
        )
    # 4. Only the head shows the behaviour.
    if lingers(expect, run, base):
        return doubt(
            "also_on_base",
            f"The probe would also {expected(expect)} on the base, so the deletion is not the cause; cite the code "
            "that has the defect.",
        )
    if hindered(expect, base) or _mistake(expect, base) or base.status < 0:
        return doubt(
            "control_failed",
            f"On the base the probe {observed(base)}, which proves nothing; use only what both the base and the head "
            "have.",
        )
    return None
