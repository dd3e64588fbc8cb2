"""Probes that the model writes or repairs. Those that run do so in a real seal."""

import pytest

from sandbox.probe.reading import read_probe
from tests.worker.challenger.endpoint import MODEL, Endpoint, answering
from tests.worker.challenger.reviews import GUARD, TRUE
from worker.model.challenge import opinion_on
from worker.model.witness import Witness
from worker.pipeline.challenge import give_up, take_turn

RAISES = {"raises": "ZeroDivisionError"}
WORKS = {"script": "import cart\ncart.average([])", "expect": RAISES}
MISSES = {"script": "import cart\ncart.average([1])", "expect": RAISES}
TEST = "from cart import average\n\ndef test_it():\n    assert average(\n        [2]\n    ) == 3\n"
UNCOMPILED = "from cart import average\ndef test_it()\n    got = average([2, 4])\n    assert got == 3\n"
MENDED = UNCOMPILED.replace("it()", "it():  # it's 1 colon")
CALL = {"call": "cart:share", "args": [10, []], "expect": {"returns": 5}}
PRINTS = {"script": "import cart; print(share(10, [], None))", "expect": {"prints": "5"}}
FIVE = {**TRUE, "title": "An empty cart prints 5, and exits with status 3"}


def test_a_written_probe_is_judged_by_the_sandbox(challenged):
    done = challenged([answering(probe={**WORKS, "timeout": 1, "image": "mine"})])
    (finding,) = done.result["findings"]
    assert (finding["tier"], finding["reproduction"]["written_by"]) == ("REPRODUCED", "challenger")
    assert finding["witnesses"][-1]["evidence"]["probe"]["timeout"] == 10
    assert done.requests[0].findings[0]["wants_probe"]


def test_a_reviewers_probe_is_repaired_from_its_transcript(challenged):
    noisy = {**MISSES, "script": MISSES["script"] + "\nprint('went well')"}
    done = challenged([answering(), answering(probe={"script": WORKS["script"]})], [{**TRUE, "probe": noisy}])
    assert done.requests[1].findings[0]["attempt"]["stdout"] == "went well\n"
    assert done.codes("reproduction") == ["behaviour_differs", "reproduced"]
    assert done.result["findings"][0]["reproduction"]["written_by"] == "challenger"


def test_a_probe_that_fakes_the_defect_earns_nothing_and_repairs_are_bounded(challenged):
    fakes = [{**MISSES, "script": f"{MISSES['script']}\nraise ZeroDivisionError({n})"} for n in range(3)]
    done = challenged([answering(probe=fake) for fake in fakes], repairs=1)
    assert (done.codes("reproduction"), done.sizes) == (["raised_by_probe"] * 2, [1, 1])
    assert done.result["findings"][0]["tier"] == "GROUNDED"


@pytest.mark.parametrize(
    ("finding", "probe", "code"),
    [
        (TRUE, {"script": "import cart\nprint(cart.average([2]))", "expect": {"prints": "2.0"}}, "expect_not_claimed"),
        (TRUE, {"script": "import cart\ncart.average(1)", "expect": {"raises": "TypeError"}}, "expect_not_claimed"),
        (FIVE, {**PRINTS, "script": "import cart\nprint(cart.average([1]) and 5)"}, "probe_holds_result"),
        (FIVE, {"script": "import cart\nexit(cart.average([1]) and 3)", "expect": {"exits": 3}}, "probe_holds_result"),
        (TRUE, {"test": TEST}, "probe_is_test"),
        (TRUE, {"script": WORKS["script"]}, "probe_unreadable"),
        (TRUE, "import cart", "probe_unreadable"),
        ({**TRUE, "quote": None}, WORKS, "probe_not_wanted"),
        ({**TRUE, "probe": {"script": 1}}, WORKS, "probe_not_wanted"),
    ],
)
def test_a_probe_that_need_not_show_the_claim_is_not_run(challenged, finding, probe, code):
    done = challenged([answering(probe=probe)], [finding])
    opinion = opinion_on(done.cases["true"])
    assert (opinion.evidence["probe_refused"], "its probe was not run" in opinion.reason) == (code, True)
    assert not any(seen.evidence.get("written_by") for seen in done.cases["true"].witnesses)
    assert done.result["complete"] == ("probe" not in finding)


def test_a_script_that_holds_only_a_part_of_its_result_runs(challenged):
    done = challenged([answering(probe={**PRINTS, "script": "import cart\ncart.average([15, 5.5])"})], [FIVE])
    assert done.codes("reproduction") == ["behaviour_differs"]


@pytest.mark.parametrize("path", ["a.rb", "a.c", "a.go"])
def test_no_probe_is_wanted_in_a_language_that_does_not_run_or_is_compiled(challenged, path):
    done = challenged([answering()], [{**TRUE, "path": path, "quote": "a / b"}], {path: "a / b\n"})
    assert not done.requests[0].findings[0]["wants_probe"]


def attempted(challenged, probe, *codes):
    """A review whose finding is upheld, and whose probe then ended in these ways."""
    done = challenged([answering()])
    run = {"exit_status": 0, "stdout": {"text": ""}, "stderr": {"text": ""}}
    evidence = {"probe": read_probe(probe, "cart.py").as_json(), "runs": [run]}
    outcomes = {"reproduced": "reproduced"}
    for code in codes:
        done.cases["true"].witnesses.append(
            Witness("reproduction", outcomes.get(code, "inconclusive"), code, "", evidence)
        )
    return done


def next_turn(done, **answer):
    with Endpoint(answering(**answer)) as endpoint:
        return take_turn(done.review, done.checkout, endpoint.settings())


@pytest.mark.parametrize(
    ("expect", "codes"),
    [
        *((RAISES, [code]) for code in ("missing_import", "image_missing", "sandbox_lost", "flaky", "reproduced")),
        (RAISES, ["flaky", "probe_syntax"]),
        ({"prints": "5"}, ["behaviour_differs"]),
        ({"raises": "TypeError"}, ["cited_line_not_run"]),
    ],
)
def test_a_probe_that_is_not_at_fault_is_not_repaired(challenged, expect, codes):
    assert next_turn(attempted(challenged, {**MISSES, "expect": expect}, *codes), probe=WORKS) is None


@pytest.mark.parametrize(
    ("original", "repair", "code"),
    [
        (MISSES, WORKS, "repaired"),
        (MISSES, None, "no_repair"),
        (MISSES, {**MISSES, "script": MISSES["script"] + "\n"}, "probe_repeated"),
        (MISSES, {**WORKS, "expect": {"raises": "TypeError"}}, "expect_changed"),
        ({**MISSES, "expect": {**RAISES, "message": "by zero"}}, WORKS, "expect_changed"),
        ({"call": "a:b", "expect": {"returns": 1}}, {"call": "a:c", "expect": {"returns": True}}, "expect_changed"),
        (MISSES, {"test": TEST}, "assertions_changed"),
        ({"test": TEST}, {"test": TEST.replace("from cart", "from shop.cart")}, "repaired"),
        ({"test": TEST}, {"test": TEST.replace("== 3", "== 4")}, "assertions_changed"),
        ({"test": TEST}, {"test": TEST + "    assert not average([1])\n"}, "assertions_changed"),
        ({"test": UNCOMPILED}, {"test": MENDED}, "repaired"),
        ({"test": UNCOMPILED}, {"test": "import sys\nsys.path.insert(0, 'src')\n" + MENDED}, "repaired"),
        ({"test": UNCOMPILED}, {"test": MENDED.replace("4", "5")}, "values_changed"),
        ({"test": UNCOMPILED}, {"test": MENDED.replace("got = ", "got = -")}, "values_changed"),
        ({"test": UNCOMPILED}, {"test": MENDED + "    import os; assert not got\n"}, "assertions_changed"),
        ({"test": UNCOMPILED}, {"test": MENDED + "    raise AssertionError\n"}, "assertions_changed"),
        (CALL, {**CALL, "call": "shop.cart:share", "args": [10], "kwargs": {"people": []}}, "repaired"),
        (CALL, {**CALL, "args": [10, [1, 2]]}, "values_changed"),
        (PRINTS, {"script": "import cart\nprint(cart.share(10, [ ], None))"}, "repaired"),
        (PRINTS, {"script": "import cart; print(cart.share(10, [], None) or 5)"}, "values_changed"),
    ],
)
def test_a_repair_keeps_the_claim(challenged, original, repair, code):
    turn = next_turn(attempted(challenged, original, "probe_syntax"), probe=repair)
    assert ([seen.code for _, seen in turn.witnesses], len(turn.probes)) == ([code], code == "repaired")


def test_giving_up_ends_the_repairs_and_keeps_the_opinion(challenged):
    done = attempted(challenged, MISSES, "probe_syntax")
    done.cases["true"].witnesses += [seen for _, seen in give_up(done.review, MODEL, "off", "It is off.").witnesses]
    assert (next_turn(done, probe=WORKS), done.opinions) == (None, [("upheld", "upheld")])


def test_no_refutation_suppresses_what_was_reproduced(challenged):
    done = challenged([answering(verdict="refuted", counter_quote=GUARD)], [{**TRUE, "probe": WORKS}])
    (finding,) = done.result["findings"]
    assert (done.opinions[0][0], finding["tier"], finding["disposition"]) == ("refuted", "REPRODUCED", "posted")


def test_a_written_probe_that_does_not_parse_is_no_gap(challenged):
    done = challenged([answering(probe={**WORKS, "script": "import ("})], repairs=0)
    assert (done.codes("reproduction"), done.result["complete"]) == (["probe_syntax"], True)


def test_a_failed_repair_does_not_hide_the_reviewers_attempt(challenged):
    done = attempted(challenged, MISSES, "probe_syntax")
    failed = Witness("reproduction", "not_reproduced", "behaviour_differs", "", {"written_by": "challenger"})
    done.cases["true"].witnesses.append(failed)
    assert done.result["findings"][0]["reproduction"]["code"] == "probe_syntax"
