import pytest

from worker.model.finding import Finding
from worker.model.review import Case
from worker.model.witness import TIERS, Witness
from worker.triage.disposition import severity_of
from worker.triage.fingerprint import fingerprint_of
from worker.triage.score import score_of


def case(matched="x = f(y)", **fields):
    finding = Finding.model_validate({"path": "a.py", "title": "Crash on line 41"} | fields)
    return Case(finding, witnesses=[Witness("grounding", "matched", "quote_found", "Found.", {"text": matched})])


@pytest.mark.parametrize(
    ("fields", "severity"),
    [
        ({"severity": "P1"}, "critical"),
        ({"severity": "High"}, "warning"),
        ({"severity": "nit", "confidence": 1}, "info"),
        ({"confidence": 0.7}, "warning"),
        ({"confidence": 0.69}, "info"),
        ({}, "info"),
    ],
)
def test_severity_comes_from_its_label_or_else_from_confidence(fields, severity):
    assert severity_of(case(**fields).finding) == severity


def test_a_fingerprint_outlives_moved_lines_new_indentation_and_a_new_id():
    moved = case("    x = f( y )", id="other", line=61, quote="61 | x = f(y)", title="Crash on line 61.")
    assert fingerprint_of(moved) == fingerprint_of(case(line=41))


def test_a_fingerprint_outlives_new_words_only_when_the_kind_is_named():
    assert fingerprint_of(case(cwe=369)) == fingerprint_of(case(cwe=369, title="Divides by zero"))
    others = [case(), case(title="Slow"), case(cwe=369), case(cwe=78), case("x = g(y)"), case(path="b.py")]
    assert len(set(map(fingerprint_of, others))) == len(others)


def test_two_findings_of_one_kind_that_quote_nothing_have_different_fingerprints():
    assert fingerprint_of(case("", cwe=20, title="Unbounded")) != fingerprint_of(case("", cwe=20, title="Unchecked"))


def test_no_confidence_lifts_an_opinion_over_a_grounded_finding():
    assert score_of(case(confidence=1), "MODEL")["value"] < score_of(case(confidence=0), "GROUNDED")["value"]
    values = [score_of(case(confidence=1), tier)["value"] for tier in TIERS]
    assert values == sorted(values)
    assert values[-1] == 1
