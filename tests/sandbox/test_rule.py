"""The rule on its own, with the facts made up."""

from dataclasses import replace

import pytest

from sandbox.place import Place
from sandbox.probe import Exits, Fails, Prints, Raises, Returns
from sandbox.rule import judge
from sandbox.run import Output, Raised, Run, Site

PLACE = Place("lib.py", 2, 3)
RAISED = Raised(("KeyError",), "'a'", Site("lib.py", 2))
SHOWING = Run(1, True, raised=RAISED)
QUIET = Run(0, True)
SPOILERS = [
    {"cited_line_ran": False},
    {"patched": "assigns to `lib.f`"},
    {"status": -9},
    *({"limit": limit} for limit in ("time", "memory", "processes", "disk", "output")),
    *({"caught": replace(RAISED, excuse=excuse)} for excuse in ("import", "memory", "seal")),
]


def test_all_four_conditions_earn_the_tier():
    ruling = judge(Raises("KeyError"), PLACE, [SHOWING] * 3, QUIET)
    assert ruling.outcome == "reproduced"
    assert "KeyError ('a') at lib.py:2 in 3 of 3 runs, and not with lines 2-3 knocked out" in ruling.reason


@pytest.mark.parametrize(("runs", "control"), [(0, None), (2, None), (2, QUIET), (3, None)])
def test_fewer_runs_decide_nothing(runs, control):
    assert judge(Raises("KeyError"), PLACE, [SHOWING] * runs, control) is None


@pytest.mark.parametrize("spoiler", SPOILERS, ids=lambda spoiler: next(iter(spoiler)))
def test_one_spoilt_run_or_control_makes_it_inconclusive(spoiler):
    for spoilt in range(4):
        runs = [replace(run, **spoiler) if n == spoilt else run for n, run in enumerate([*[SHOWING] * 3, QUIET])]
        assert judge(Raises("KeyError"), PLACE, runs[:3], runs[3]).outcome == "inconclusive"


def test_a_last_run_that_disagrees_is_flaky():
    assert judge(Raises("KeyError"), PLACE, [SHOWING, SHOWING, QUIET], QUIET).code == "flaky"


def test_a_control_that_crashes_proves_nothing():
    assert judge(Raises("KeyError"), PLACE, [SHOWING] * 3, Run(-11, True)).code == "control_failed"


@pytest.mark.parametrize("expect", [Raises("KeyError"), Exits(1)])
def test_an_exception_that_the_control_passed_over_still_counts(expect):
    assert judge(expect, PLACE, [SHOWING] * 3, replace(QUIET, passed_over=(RAISED,))).code == "survives_knock_out"


@pytest.mark.parametrize(("text", "code"), [("more\nvalid\nmore", "survives_knock_out"), ("invalid", "reproduced")])
def test_the_claimed_lines_may_not_appear_anywhere_in_the_control(text, code):
    runs = [Run(0, True, Output("valid\n"))] * 3
    assert judge(Prints("valid"), PLACE, runs, Run(1, True, Output(text))).code == code


@pytest.mark.parametrize(
    ("returned", "claimed", "code"),
    [
        ('{"a": [1.0], "b": null}', {"b": None, "a": [1]}, "reproduced"),
        ("[true]", [1], "behaviour_differs"),
        ("0", False, "behaviour_differs"),
        ('"1"', 1, "behaviour_differs"),
        ('{"a": null}', {}, "behaviour_differs"),
        (None, None, "behaviour_differs"),
    ],
)
def test_a_return_value_is_compared_as_json(returned, claimed, code):
    assert judge(Returns(claimed), PLACE, [replace(QUIET, returned=returned)] * 3, QUIET).code == code


def test_a_failed_assertion_counts_only_in_a_test_and_only_if_none_fails_in_the_control():
    failure = Raised(("AssertionError",), "1 != 2", by_probe=True, assertion=True)
    runs = [Run(1, True, raised=failure, tests=1)] * 3
    assert judge(Fails(), PLACE, runs, QUIET).code == "reproduced"
    assert judge(Fails(), PLACE, runs, replace(QUIET, passed_over=(failure,))).code == "survives_knock_out"
    assert judge(Raises("AssertionError"), PLACE, runs, QUIET).code == "undeclared_failure"


def test_an_assertion_on_changed_state_may_fail_in_the_control_on_other_values():
    def failed(compared):
        return Raised(("AssertionError",), "", by_probe=True, assertion=True, check="4:11", compared=compared)

    def code(*compared):
        *runs, control = (Run(1, True, raised=failed(one), passed_over=(failed(one),), tests=1) for one in compared)
        return judge(Fails(), PLACE, runs, replace(control, raised=None)).code

    assert code("a", "a", "a", "b") == "reproduced"
    assert code("a", "a", "a", "a") == code("a", "b", "c", "d") == "survives_knock_out"
