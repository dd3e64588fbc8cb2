from hypothesis import given
from hypothesis import strategies as st

from worker.model.witness import TIERS, Witness, tier_of

OUTCOMES = {
    "grounding": ["matched", "unmatched", "no_quote", "refuted", "not_found"],
    "reproduction": ["reproduced", "not_reproduced", "inconclusive", "not_run"],
    "verification": ["verified", "no_match", "not_run"],
}
EVERY = [
    Witness(step, outcome, outcome, "A reason.", {"receipt": "r"})
    for step, outcomes in OUTCOMES.items()
    for outcome in outcomes
]
witnesses = st.lists(st.sampled_from(EVERY), max_size=12)


def test_only_three_outcomes_earn_a_tier():
    earned = {witness.outcome: witness.tier for witness in EVERY if witness.tier != "MODEL"}
    assert earned == {"matched": "GROUNDED", "reproduced": "REPRODUCED", "verified": "VERIFIED"}


def test_a_finding_with_no_witness_is_an_opinion():
    assert tier_of([]) == "MODEL"


@given(witnesses)
def test_no_further_witness_lowers_a_tier(seen):
    ranks = [TIERS.index(tier_of(seen[:count])) for count in range(len(seen) + 1)]
    assert ranks == sorted(ranks)


@given(witnesses, st.data())
def test_order_and_repetition_do_not_change_a_tier(seen, data):
    repeats = data.draw(st.lists(st.sampled_from(seen))) if seen else []
    assert tier_of(data.draw(st.permutations(seen + repeats))) == tier_of(seen)
