"""What earns REPRODUCED. This module is pure: it reads the facts of the runs, and nothing else decides.

All four must hold:

1. The declared behaviour appears.
2. A cited line ran, in the repository's own file.
3. Three runs agree, each a new process with new scratch space.
4. A control run shows that the behaviour depends on the cited code.

`not_reproduced` is said only when the cited code ran, unhindered, and did something else. Every other failure is
`inconclusive`.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from sandbox.controls import RUN_SEEDS
from sandbox.fault import brief
from sandbox.place import Place
from sandbox.probe import Exits, Expectation, Fails, Hangs, Prints, Raises, Returns
from sandbox.run import Raised, Run
from sandbox.wording import expected, named, observed

_LIMITS = {
    "time": ("timed_out", "raise `timeout`, or expect `hangs`"),
    "memory": ("out_of_memory", "use a smaller input"),
    "processes": ("too_many_processes", "start fewer"),
    "disk": ("scratch_full", "write less"),
    "output": ("too_much_output", "print less"),
}
_SIGKILL = 9


@dataclass(frozen=True)
class Ruling:
    outcome: Literal["reproduced", "not_reproduced", "inconclusive"]
    code: str
    reason: str


def judge(expect: Expectation, place: Place, runs: Sequence[Run], knock_out: Run | None) -> Ruling | None:
    """The ruling, or None while it needs another run: three of the probe, then the knock-out."""
    for number, run in enumerate(runs, 1):
        objection = _hindered(expect, run) or _line_not_run(place, run) or _not_shown(expect, run)
        if objection and number == 1:
            return objection
        # 3. Three runs agree.
        if objection:
            return _hindered(expect, run) or _doubt(
                "flaky",
                f"Run 1 did as declared but run {number} did not (it {observed(run)}); make the probe independent of "
                "chance, time and the order of sets.",
            )
    if len(runs) < len(RUN_SEEDS) or knock_out is None:
        return None
    shown = "exited with status 0" if expect == Exits(0) else observed(runs[0])
    return _not_dependent(expect, place, runs[0], knock_out) or Ruling(
        "reproduced",
        "reproduced",
        f"The probe {shown} in {len(runs)} of {len(runs)} runs, and not with {place.lines} knocked out.",
    )


def _doubt(code: str, reason: str) -> Ruling:
    return Ruling("inconclusive", code, reason)


def _hindered(expect: Expectation, run: Run) -> Ruling | None:
    """A run says nothing about the code if the probe changed that code or the sandbox got in its way."""
    if run.patched:
        return _doubt(
            "probe_patches_code",
            f"The probe {brief(run.patched)}, which changes the code under test; pass plain fakes, such as a "
            "`types.SimpleNamespace`, as arguments instead.",
        )
    if run.limit and not (run.limit == "time" and isinstance(expect, Hangs)):
        code, remedy = _LIMITS[run.limit]
        return _doubt(code, f"The probe {observed(run)}; {remedy}.")
    if run.status == -_SIGKILL and not run.limit:
        return _doubt("killed", "The probe was killed, most likely for want of memory; use a smaller input.")
    if isinstance(expect, Prints) and run.stdout.cut:
        return _doubt("too_much_output", "The probe's output was cut, so it cannot be compared; print less.")
    return _excused(run.raised) or _excused(run.caught)


def _excused(raised: Raised | None) -> Ruling | None:
    if raised and raised.excuse == "memory":
        return _doubt("out_of_memory", "The probe ran out of memory; use a smaller input.")
    if raised and raised.excuse == "import":
        return _doubt(
            "missing_import",
            f"The sandbox could not import `{brief(raised.detail)}`; a probe has only the repository and the "
            "packages of the sandbox's image, so check the name and `workdir`.",
        )
    if raised and raised.excuse == "metadata":
        return _doubt(
            "missing_import",
            f"The code asks for the installed metadata of `{brief(raised.detail)}`, which the source does not have "
            "until it is installed; load the cited file by its path, or have the probe put a `.dist-info` folder "
            "under /tmp and on `sys.path`.",
        )
    if raised and raised.excuse == "absent":
        return _doubt(
            "stopped_by_seal",
            f"The code needs {brief(raised.detail)}, which the sandbox lacks; have the probe supply it, or call code "
            "that does without it.",
        )
    if raised and raised.excuse == "seal":
        return _doubt(
            "stopped_by_seal",
            f"The seal stopped the probe ({brief(raised.detail)}); use no network, and write only under /tmp.",
        )
    return None


def _line_not_run(place: Place, run: Run) -> Ruling | None:
    # 2. A cited line ran, in the repository's own file.
    if run.cited_line_ran:
        return None
    if run.other_copy:
        return _doubt(
            "other_copy",
            f"The probe got {brief(run.other_copy)} instead of {brief(place.path)}; set `workdir`, or load the cited "
            "file by its path.",
        )
    return _doubt(
        "cited_line_not_run",
        f"The probe {observed(run)} without running {place.lines} of {brief(place.path)}; import that code and call it "
        "in the probe's own process.",
    )


def _not_shown(expect: Expectation, run: Run) -> Ruling | None:
    # 1. The declared behaviour appears, and it is the repository's.
    if (
        run.raised
        and not (run.raised.assertion and isinstance(expect, Fails))
        and (run.raised.by_probe or run.raised.site is None)
    ):
        return _own_exception(run.raised, "")
    if run.mistake:
        return _own_exception(run.mistake, ", which was then caught")
    if isinstance(expect, Returns) and run.not_json:
        return _doubt("not_json", f"The probe {observed(run)}, which is no JSON; print it in a `script` instead.")
    if not _appears(expect, run):
        reason = f"The probe was to {expected(expect)}, but it {observed(run)}."
        return Ruling("not_reproduced", "behaviour_differs", reason)
    if isinstance(expect, Hangs) and run.stuck_at is None:
        return _doubt(
            "hang_in_probe",
            "At the timeout the probe was waiting or looping in its own code; make one call that does not return.",
        )
    return None


def _own_exception(raised: Raised, fate: str) -> Ruling:
    return _doubt(
        "raised_by_probe",
        f"The probe's own code raised {named(raised)}{fate}; only an exception that comes out of the repository "
        "counts, so print the value and expect `prints`.",
    )


def _appears(expect: Expectation, run: Run) -> bool:
    match expect:
        case Raises():
            return run.status != 0 and run.raised is not None and _matches(expect, run.raised)
        case Prints(text):
            return run.status == 0 and run.raised is None and _printed(run) == text
        case Exits(status):
            return run.status == status
        case Returns(value):
            return run.status == 0 and run.returned is not None and _same_json(json.loads(run.returned), value)
        case Fails():
            return run.raised is not None and run.raised.assertion
        case Hangs():
            return run.limit == "time"


def _same_json(one: object, other: object) -> bool:
    """JSON has one kind of number, and `true` is not 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same_json(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same_json, one, other))
    return one == other and isinstance(one, bool) == isinstance(other, bool)


def _matches(expect: Raises, raised: Raised) -> bool:
    return expect.raises in raised.names and (expect.message or "") in raised.message


def _printed(run: Run) -> str:
    return run.stdout.text.replace("\r\n", "\n").strip()


def _not_dependent(expect: Expectation, place: Place, run: Run, control: Run) -> Ruling | None:
    # 4. A control run shows that the behaviour depends on the cited code.
    if expect == Exits(0) and not run.computed_exit and _lingers(expect, run, control):
        return _doubt(
            "survives_knock_out",
            f"Status 0 is how any script ends, also with {place.lines} knocked out; end with `sys.exit(main())`, or "
            "print what the call returns and expect `prints`.",
        )
    if _lingers(expect, run, control):
        return _doubt(
            "survives_knock_out",
            f"The probe would also {expected(expect)} with {place.lines} knocked out, so that code is not shown to be "
            "the cause; let the outcome come from the call itself.",
        )
    starved = any(raised.excuse == "memory" for raised in _exceptions(control))
    if _hindered(expect, control) or starved or control.status < 0 or not control.cited_line_ran:
        what = observed(control) if control.cited_line_ran else "never reached that code"
        return _doubt(
            "control_failed",
            f"With {place.lines} knocked out the probe {what}, which proves nothing; make it a few plain calls.",
        )
    return None


def _lingers(expect: Expectation, run: Run, control: Run) -> bool:
    """Looser than `_appears` on purpose: any trace of the behaviour in the control counts against the probe."""
    match expect:
        case Raises():
            return any(_matches(expect, raised) for raised in _exceptions(control))
        case Fails():
            return any(raised.assertion for raised in _exceptions(control))
        case Prints(text):
            rest = (line.strip() for line in _printed(control).splitlines())
            return all(line.strip() in rest for line in text.splitlines())
        case Exits() if run.raised and any(raised.names == run.raised.names for raised in _exceptions(control)):
            return True
        case Exits(0) if run.computed_exit and control.ran_to_end:
            # The exit was abandoned with the cited code. The control's 0 is only what Python gives for no status.
            return False
        case _:
            return _appears(expect, control)


def _exceptions(run: Run) -> tuple[Raised, ...]:
    return (*run.passed_over, run.raised) if run.raised else run.passed_over
