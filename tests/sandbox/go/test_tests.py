import pytest

from tests.sandbox.go.proofs import FIRST, GO_MOD, OUT_OF_RANGE, assert_code, in_test, prove

CART = f"""{FIRST}
type cart struct{{ n int }}
func (c *cart) add(x int) {{ c.n += First([]int{{x}}) + 1 }}
"""
BESIDE = {**GO_MOD, "shop_test.go": "package shop\nthis does not compile("}
EQUAL = 'func equal(t testing.TB, got, want int) { t.Helper(); if got != want { t.Fatalf("%d != %d", got, want) } }'


def table(got):
    case = f't.Run("", func(t *testing.T) {{ t.Parallel(); equal(t, {got}, 1) }})'
    return f"for _, n := range []int{{1, 2}} {{ {case} }}"


@pytest.mark.parametrize(
    ("body", "code"),
    [
        (table("First([]int{n})"), "reproduced"),
        ('c := &cart{}\nc.add(1)\nif c.n != 1 { t.Fatalf("got %d", c.n) }', "reproduced"),
        ('defer func() { if recover() == nil { t.Error("no panic") } }()\nFirst([]int{1})', "reproduced"),
        (table("func() int { if n == 1 { return First([]int{1}) }; return 5 }()"), "survives_knock_out"),
        ('got := First([]int{1})\nt.Errorf("got %d", got)', "survives_knock_out"),
        ('c := &cart{}\nc.add(1)\nt.Errorf("got %d", c.n)', "survives_knock_out"),
        ("if First([]int{1}) == 2 { t.Fail() } else { t.FailNow() }", "survives_knock_out"),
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
