"""Whether a run shows the declared behaviour. Part of the rule, and as pure."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace

from sandbox.probe import Crashes, Exits, Expectation, Fails, Hangs, Prints, Probe, Raises, Returns
from sandbox.run import Raised, Run

_WORD = re.compile(r"[^\W_]+")
# With one of these a probe can end well although the code fails.
_MAY_SKIP = re.compile(r"(?i)skip|xfail|expectedFailure|\b(todo|fails|failing|only|xit|xtest|xdescribe)\b")
_MAY_CATCH = re.compile(
    r"(?i)\b(try|catch|suppress|recover|allSettled|return_exceptions)\b|raises|throw|rejects|panics"
)


def appears(expect: Expectation, run: Run) -> bool:
    match expect:
        case Raises() | Crashes():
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


def lingers(expect: Expectation, run: Run, control: Run) -> bool:
    """Looser than `_appears` on purpose: any trace of the behaviour in the control counts against the probe."""
    match expect:
        case Raises() | Crashes():
            return any(_matches(expect, raised) for raised in exceptions(control))
        case Fails():
            return any(raised.assertion or raised in run.passed_over for raised in exceptions(control))
        case Prints(text):
            rest = (line.strip() for line in _printed(control).splitlines())
            return all(line.strip() in rest for line in text.splitlines())
        case Exits() if run.raised and any(raised.names == run.raised.names for raised in exceptions(control)):
            return True
        case Exits(0) if run.computed_exit and control.ran_to_end:
            # The exit was abandoned with the cited code. The control's 0 is only what Python gives for no status.
            return False
        case _:
            return appears(expect, control)


def did_right(probe: Probe, run: Run) -> bool:
    """Evidence against the finding. It lifts a block, so it takes more than that the behaviour did not appear."""
    if run.status or run.limit or exceptions(run) or run.survived or not run.cited_line_ran:
        return False
    text = repr(probe.form).replace("\\n", "\n")
    match probe.expect:
        case Fails():
            return run.tests > 0 and not _MAY_SKIP.search(text)
        case Prints(wanted):
            return _is_another(_printed(run), wanted)
        case Returns(value):
            return run.returned is not None and _is_another(run.returned, json.dumps(value))
        case _:
            return not (appears(probe.expect, run) or _MAY_CATCH.search(text))


def _is_another(seen: str, wanted: str) -> bool:
    """And not the same in another spelling, as `{'a': 1.0}` is of `{"a": 1}`, or with more beside it."""
    return bool(seen) and _words(wanted) not in _words(seen) and _words(wanted).strip() != ""


def without_lost_effects(runs: Sequence[Run], knock_out: Run) -> Run:
    """After `cart.add(1)` is abandoned, `assert cart.size() == 1` fails for that reason alone.

    Such a failure is not the declared one if every run passed that assertion, or failed it on the same other values.
    """

    def is_lost_effect(failure: Raised) -> bool:
        first, *others = ({one.compared for one in run.passed_over if one.check == failure.check} for run in runs)
        return bool(failure.check) and failure.compared not in first and all(other == first for other in others)

    return replace(knock_out, passed_over=tuple(one for one in knock_out.passed_over if not is_lost_effect(one)))


def as_claimed(expect: Expectation, run: Run) -> Run:
    """The run as if UBSan had ended it at the report that counts. It goes on, or one fault would hide the next."""
    if not run.survived:
        return run
    reports = (*run.survived, run.raised) if run.raised else run.survived
    claimed = [one for one in reports if isinstance(expect, Crashes) and _matches(expect, one)]
    counted = next((one for one in claimed if one.through_cited), next(iter(claimed), run.raised))
    # What follows a fault of the probe's own says nothing about the code.
    before = reports[: reports.index(counted)] if counted else reports
    if own := next((one for one in before if one.by_probe), None):
        return replace(run, raised=own)
    if claimed and counted != run.raised and run.limit in (None, "time"):
        return replace(run, raised=counted, status=1, limit=None)
    return run


def exceptions(run: Run) -> tuple[Raised, ...]:
    return (*run.passed_over, run.raised) if run.raised else run.passed_over


def _same_json(one: object, other: object) -> bool:
    """JSON has one kind of number, and `true` is not 1."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(_same_json(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(_same_json, one, other))
    return one == other and isinstance(one, bool) == isinstance(other, bool)


def _matches(expect: Raises | Crashes, raised: Raised) -> bool:
    if isinstance(expect, Crashes):
        return raised.crash and any(_words(expect.crashes) in _words(said) for said in (*raised.names, raised.message))
    return expect.raises in raised.names and (expect.message or "") in raised.message


def _words(text: str) -> str:
    """`Use after free` is in `heap-use-after-free`, and `stack-overflow` is not in `stack-buffer-overflow`."""
    return f" {' '.join(_WORD.findall(text.casefold()))} "


def _printed(run: Run) -> str:
    return run.stdout.text.replace("\r\n", "\n").strip()
