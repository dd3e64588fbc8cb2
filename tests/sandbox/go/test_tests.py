import pytest

from sandbox.behaviour import without_lost_effects
from tests.sandbox.go.proofs import FIRST, GO_MOD, OUT_OF_RANGE, assert_code, in_test, knock_out, prove

CART = f"""{FIRST}
type cart struct{{ n int }}
func (c *cart) add(x int) {{ c.n += First([]int{{x}}) + 1 }}
"""
BESIDE = {**GO_MOD, "shop_test.go": "package shop\nthis does not compile("}
EQUAL = 'func equal(t testing.TB, got, want int) { t.Helper(); if got != want { t.Fatalf("%d != %d", got, want) } }'


def table(got):
    case = f't.Run("", func(t *testing.T) {{ t.Parallel(); equal(t, {got}, 1) }})'
    return f"for _, n := range []int{{1, 2}} {{ {case} }}"


def test_honest_tests_do_not_fail_in_the_knock_out(on_docker):
    """One failure there that is not excused would cost the proof."""
    bodies = [
        table("First([]int{n})"),
        'c := &cart{}\nc.add(1)\nif c.n != 1 { t.Fatalf("got %d", c.n) }',
        'defer func() { if recover() == nil { t.Error("no panic") } }()\nFirst([]int{1})',
    ]
    test = "".join(f"func Test{number}(t *testing.T) {{\n{body}\n}}\n" for number, body in enumerate(bodies))
    result = prove(on_docker, CART, test=test + EQUAL, beside=BESIDE)
    assert_code(result, "reproduced")
    assert {failure.message for failure in result.runs[0].passed_over} == {"2 != 1", "got 2", "no panic"}


def test_failures_that_do_not_come_of_the_cited_code_are_not_excused(on_docker):
    bodies = [
        table("func() int { if n == 1 { return First([]int{1}) }; return 5 }()"),
        'c := &cart{}\nc.add(1)\nt.Errorf("got %d", c.n)',
        'if c := new(cart); c != nil { t.Errorf("at %p", c) }',
        'got := First([]int{1})\ndefer t.Errorf("got %d", got)',
    ]
    test = "".join(f"func Test{number}(t *testing.T) {{\n{body}\n}}\n" for number, body in enumerate(bodies))
    result = prove(on_docker, CART, test=test + EQUAL, beside=BESIDE)
    assert_code(result, "survives_knock_out")
    assert len(without_lost_effects(result.runs, knock_out(result)).passed_over) == len(bodies)


@pytest.mark.parametrize(
    ("body", "code"),
    [
        ("if got := First([]int{1}); got == 2 || true { t.Error(got) }", "assertion_unfit"),
        ("First(nil)", "undeclared_failure"),
        ("equal(t, First([]int{1}), 1)", "behaviour_differs"),
        ("First([]int{1})\nt.Skip()", "no_test_ran"),
    ],
)
def test_a_test_must_fail_by_what_the_cited_code_gives(on_docker, body, code):
    assert_code(prove(on_docker, CART, test=in_test(body, EQUAL), beside=BESIDE), code)


def test_a_panic_in_a_test_outside_the_package(on_docker):
    test = 'package shop_test\nimport "example.com/shop"\n' + in_test("shop.First(nil)")
    assert_code(prove(on_docker, CART, test=test, expect=OUT_OF_RANGE, beside=BESIDE), "reproduced")


def test_a_library_may_fail_the_test(on_docker):
    library = 'package is\nimport "testing"\nfunc Same(t *testing.T, a, b int) { if a != b { t.Error(a, "not", b) } }'
    test = 'import "example.com/shop/is"\n' + in_test("is.Same(t, First([]int{1}), 2)")
    result = prove(on_docker, CART, test=test, beside={**GO_MOD, "is/is.go": library})
    assert_code(result, "reproduced")
    assert "(1 not 2)" in result.reason
