"""Rule 4 with no knock-out, with the facts made up."""

from dataclasses import replace

import pytest

from sandbox.behaviour import as_claimed
from sandbox.controls import Control
from sandbox.dependence import judge_dependence
from sandbox.languages.c.edits import changed_back, misfit
from sandbox.place import Place
from sandbox.probe import Crashes, Prints
from sandbox.rule import objection_to
from sandbox.run import Output, Raised, Run, Site

PLACE = Place("lib.c", 2)
SEGV = Raised(("SEGV",), "", Site("lib.c", 9), crash=True)
SHIFT = replace(SEGV, names=("shift",))
CRASHED = Run(-6, True, raised=SEGV)
THROUGH = replace(CRASHED, raised=replace(SEGV, through_cited=True))
ENDED = Run(0, False, Output("1"), ran_to_end=True)


@pytest.mark.parametrize(("runs", "code"), [([THROUGH] * 3, "reproduced"), ([THROUGH, CRASHED, THROUGH], "no_control")])
def test_a_stack_serves_only_if_every_run_has_it(runs, code):
    assert judge_dependence(Crashes("SEGV"), PLACE, runs, {}).code == code


@pytest.mark.parametrize("control", [Control.FIX, Control.RESTORED])
@pytest.mark.parametrize(
    ("tried", "code"),
    [
        (ENDED, "reproduced"),
        (CRASHED, "survives_edit"),
        ("it does not compile", "control_failed"),
        (replace(ENDED, ran_to_end=False), "control_failed"),
        (replace(ENDED, raised=SHIFT), "control_failed"),
        (replace(ENDED, status=-15), "control_failed"),
        (replace(ENDED, limit="time"), "control_failed"),
        (replace(ENDED, patched="assigns to `n`"), "control_failed"),
    ],
)
def test_an_edit_serves_only_if_all_else_goes_well(control, tried, code):
    assert judge_dependence(Crashes("SEGV"), PLACE, [CRASHED] * 3, {control: tried}).code == code


@pytest.mark.parametrize("spoiler", [{"stdout": Output()}, {"status": 1}, {"stdout": Output("note\n7\n")}])
def test_an_edit_that_only_silences_or_pads_the_output_does_not_serve(spoiler):
    runs, tried = [replace(ENDED, stdout=Output("7"))] * 3, {Control.FIX: replace(ENDED, **spoiler)}
    assert judge_dependence(Prints("7"), PLACE, runs, tried).outcome == "inconclusive"


@pytest.mark.parametrize(
    ("claim", "run", "code"),
    [
        ("shift", Run(0, True, survived=(SHIFT,)), None),
        ("shift", Run(-9, True, limit="time", survived=(SHIFT,)), None),
        ("shift", replace(CRASHED, survived=(SHIFT,)), None),
        ("SEGV", replace(CRASHED, survived=(SHIFT,)), None),
        ("SEGV", Run(0, True, survived=(SHIFT,)), "behaviour_differs"),
        ("SEGV", replace(THROUGH, survived=(replace(SHIFT, by_probe=True),)), "raised_by_probe"),
        ("SEGV", replace(THROUGH, raised=replace(SEGV, misuse="freed that memory itself")), "probe_misuses_code"),
    ],
)
def test_of_several_reports_the_claimed_one_counts(claim, run, code):
    ruling = objection_to(Crashes(claim), PLACE, [as_claimed(Crashes(claim), run)])
    assert (ruling and ruling.code) == code


@pytest.mark.parametrize(
    ("suggestion", "fits"),
    [
        ('```c\nputs("exit"); /* printf */\n```', True),
        ("", True),
        ("/* free it */", False),
        ('printf("x");', False),
        ("fclose(stdout);", False),
        ("f();\n  # define puts(x)", False),
        ("__asan_unpoison_memory_region(p, 9);", False),
    ],
)
def test_a_suggestion_may_not_reach_past_the_cited_lines(suggestion, fits):
    assert (misfit(b"puts(text);\n", 1, 1, suggestion) is None) == fits


@pytest.mark.parametrize(
    ("base", "restored"),
    [
        (b"f {\n A\n B\n}\ng {\n c\n}", b"f {\n A\n b\n}\ng {\n c\n}"),
        (b"f {\n}\ng {\n C\n}", b"f {\n}\ng {\n c\n}"),
        (b"f {\r\n a\r\n b\r\n}\r\ng {\r\n C\r\n}", None),
        (b"h", None),
    ],
)
def test_only_the_change_to_the_cited_lines_is_undone(base, restored):
    assert changed_back(b"f {\n a\n b\n}\ng {\n c\n}", base, 2, 2) == restored
