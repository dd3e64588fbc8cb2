"""What the fix and base controls say of a behaviour that is proved. Pure; neither can earn or cost a tier.

A run in which the behaviour is absent says something only if it went well otherwise: code that fails to load shows no
behaviour either.
"""

import re
from dataclasses import dataclass
from typing import Literal

from sandbox.fault import Fault
from sandbox.hindrance import hindered
from sandbox.probe import Expectation, Fails
from sandbox.rule import not_shown
from sandbox.run import Run
from sandbox.wording import observed

# How a probe fails on a base that does not have the code which it calls.
_CODE_IS_ABSENT = ("missing_import", "raised_by_probe", "workdir_missing", "call_unfit", "no_test_ran", "compile_error")
_ADDRESS = re.compile(r"0x[0-9a-f]+")


@dataclass(frozen=True)
class Comparison:
    # None where the control did not decide.
    outcome: Literal["fixes", "does_not_fix", "introduced", "pre_existing"] | None
    reason: str


def unfit_suggestion(why: str) -> Comparison:
    remedy = "give code that replaces the anchored lines, and no others"
    return Comparison(None, f"The suggestion could not be tried: {why}; {remedy}.")


def compare_fix(expect: Expectation, suggestion: str, fixed: Run | Fault) -> Comparison:
    # The file compiled as it was, so the sandbox is not to blame.
    if isinstance(fixed, Fault) and fixed.code in ("cited_file_unreadable", "compile_error"):
        return unfit_suggestion("the file does not compile with it")
    if isinstance(fixed, Fault):
        return Comparison(None, f"The suggestion could not be tried: {fixed.reason}")
    said, code = f"With the suggestion applied the probe {observed(fixed)}", _code(expect, fixed)
    if code is None:
        return Comparison("does_not_fix", f"With the suggestion applied the probe still {observed(fixed)}.")
    # An exception is a fix only if the suggestion means to raise it, and does not just have a wrong name in it.
    meant = not fixed.raised or re.search(rf"\b{re.escape(fixed.raised.names[0])}\b", suggestion)
    if code == "behaviour_differs" and meant and _went_well(expect, fixed):
        return Comparison("fixes", f"{said}.")
    return Comparison(None, f"{said}, which decides nothing.")


def compare_base(expect: Expectation, run: Run, base: Run | Fault, wrote_cited_lines: bool) -> Comparison:
    code = base.code if isinstance(base, Fault) else _code(expect, base)
    if wrote_cited_lines and code in _CODE_IS_ABSENT:
        return Comparison("introduced", "The change wrote the cited lines, and the base lacks what the probe calls.")
    if code == "call_unfit":
        return Comparison(None, "The base has no function that fits this call, which decides nothing.")
    if isinstance(base, Fault):
        return Comparison(None, f"The base could not be tried: {base.reason}")
    # One class of exception, or one failed assertion, can have two causes.
    if code is None and _message(base) == _message(run):
        return Comparison("pre_existing", f"On the base too the probe {observed(base)}.")
    if code == "behaviour_differs" and _went_well(expect, base):
        return Comparison("introduced", f"On the base the probe {observed(base)}.")
    return Comparison(None, f"On the base the probe {observed(base)}, which decides nothing.")


def _code(expect: Expectation, run: Run) -> str | None:
    """Why the run does not show the behaviour; None if it does."""
    ruling = hindered(expect, run) or not_shown(expect, run)
    return ruling.code if ruling else None


def _went_well(expect: Expectation, run: Run) -> bool:
    return run.status >= 0 and (run.tests > 0 or not isinstance(expect, Fails))


def _message(run: Run) -> str:
    return _ADDRESS.sub("", run.raised.message) if run.raised else ""
