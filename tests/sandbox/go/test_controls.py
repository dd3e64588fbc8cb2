from sandbox.controls import Base
from sandbox.probe.reading import read_probe
from sandbox.proof import Place, reproduce
from tests.sandbox.go.proofs import FIRST, GO_MOD, OUT_OF_RANGE, assert_code, in_test, main, prove
from tests.sandbox.proofs import Files

GUARD = "if len(xs) == 0 {\n\treturn 0\n}\n"
GUARDED = FIRST.replace("\treturn xs[0]", GUARD + "\treturn xs[0]")
PANICS = main("shop.First(nil)")


def test_a_suggestion_that_needs_an_import_and_fixes_a_panic_that_the_change_brought(on_docker):
    base = Base(Files({**GO_MOD, "shop.go": GUARDED}), "shop.go")
    result = prove(on_docker, FIRST, PANICS, OUT_OF_RANGE, suggestion="return sort.SearchInts(xs, 0)", base=base)
    assert (result.code, result.fix.outcome, result.origin.outcome) == ("reproduced", "fixes", "introduced")


def test_a_suggestion_that_does_not_compile_and_a_function_that_only_moved(on_docker):
    base = Base(Files({**GO_MOD, "shop/old.go": FIRST}), None)
    probe = {"test": "package shop\n" + in_test("First(nil)"), "expect": OUT_OF_RANGE}
    result = prove(on_docker, FIRST, path="shop/new.go", suggestion="return ys[0]", base=base, **probe)
    assert (result.code, result.fix.outcome, result.origin.outcome) == ("reproduced", None, "pre_existing")
    assert "does not compile" in result.fix.reason


def test_a_deleted_guard(on_docker):
    base = Base(Files({**GO_MOD, "shop.go": GUARDED}), "shop.go", edits=((range(4, 7), range(4, 4)),))
    probe = read_probe({"script": PANICS, "expect": OUT_OF_RANGE}, "shop.go")
    result = reproduce(on_docker, Files({**GO_MOD, "shop.go": FIRST}), Place("shop.go", 4, 6, "LEFT"), probe, base=base)
    assert_code(result, "reproduced")
    assert result.origin.outcome == "introduced"


def test_deleted_lines_that_do_not_compile_when_put_back_are_not_told_from_the_rest_of_the_change(on_docker):
    before = GUARDED.replace(GUARD, f"note()\n_ = xs\n{GUARD}") + "\nfunc note() {}\n"
    base = Base(Files({**GO_MOD, "shop.go": before}), "shop.go", edits=((range(4, 5), range(4, 4)),))
    probe = read_probe({"script": PANICS, "expect": OUT_OF_RANGE}, "shop.go")
    result = reproduce(on_docker, Files({**GO_MOD, "shop.go": FIRST}), Place("shop.go", 4, 4, "LEFT"), probe, base=base)
    assert_code(result, "control_failed")
