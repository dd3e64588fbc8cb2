"""What the worker makes of the cited file and the probe. Nothing is compiled here."""

import pytest

from sandbox.fault import Fault
from sandbox.languages import go
from sandbox.languages.go.syntax import parse
from sandbox.languages.interface import Cited
from sandbox.probe import Crashes
from sandbox.probe.reading import read_probe
from tests.sandbox.go.proofs import FIRST, OUT_OF_RANGE, cited_lines, in_test, main


def task(source=FIRST, script=None, test=None, path="shop.go"):
    fields = {"test": test} if test else {"script": script or main(""), "expect": OUT_OF_RANGE}
    return go.task(read_probe(fields, "shop.go"), Cited(path, source.encode(), cited_lines(source)))


@pytest.mark.parametrize(
    ("body", "marked"),
    [
        ("a()\nb() // cited", "a() MARK; b()"),
        ("if a { // cited\n}", "MARK; if a {"),
        ("if a {\n} else if x := b(); x { // cited\n}", "else { MARK; if x := b(); x { // cited }}"),
        ("if a {\n} else { // cited\n}", "else { MARK;"),
        ("if a &&\nb { // cited\n}", "if a && TEST && (b) {"),
        ("again:\nfor { // cited\n}", "MARK; again: for {"),
        ("switch {\ncase a, b: // cited\n}", "case TEST && (a), b:"),
        ("switch a {\ncase 1: // cited\n}", "case 1: MARK;"),
        ("select {\ncase <-a: // cited\n}", "MARK; select {"),
        ("a(\n1, // cited\n)", "MARK; a( 1,"),
        ("f := func() { a() } // cited", "F() { f := func() { MARK; MARK; a() }"),
        ("a(\nfunc() { // cited\n})", "F() { a( func() { MARK;"),
        ("}\nfunc G( // cited\n) {", ") { MARK;"),
        ("}\nvar v = a() // cited\nfunc G() {", "func init() { MARK; }"),
    ],
)
def test_a_mark_stands_where_the_cited_line_starts_to_run(body, marked):
    source = f"package shop\nfunc F() {{\n{body}\n}}\n"
    watched = task(source)["cited"]["watched"]
    short = watched.replace("_prooftier.Reach()", "MARK").replace("_prooftier.Reached() == true", "TEST")
    assert marked in " ".join(short.split())
    assert cited_lines(watched) == cited_lines(source)
    assert not parse(watched.encode()).has_error


@pytest.mark.parametrize(
    "code",
    [
        "// cited",
        "const Most = 3 // cited",
        "type T struct {\nn int // cited\n}",
        "var n int // cited",
        'import "os" // cited',
        "func F() {\n} // cited",
    ],
)
def test_lines_that_hold_no_code(code):
    with pytest.raises(Fault) as refused:
        task(f"package shop\n{code}\n")
    assert refused.value.code == "nothing_to_run"


def test_a_file_that_is_not_go():
    with pytest.raises(Fault, match="no Go source file"):
        task("module shop // cited", path="go.mod")


@pytest.mark.parametrize(
    ("body", "rest", "objection"),
    [
        ("Most = 1", "", "assigns to `Most`"),
        ("Most++", "", "assigns to `Most`"),
        ("{ Most := 1; _ = Most }\nMost = 2", "", "assigns to `Most`"),
        ('Table["a"].n = 1', "", "assigns to `Table`"),
        ('rows := Table\nrows["a"] = 1', "", "assigns to `Table`"),
        ('delete(Table, "a")', "", "changes `Table`"),
        ("set(&Most)", "", "changes `Most`"),
        ("time.Local = nil", "", "assigns to `time.Local`"),
        ("os.NewFile(4, ``)", "", "uses `os.NewFile`"),
        ("_prooftier.Reach()", "", "uses `_prooftier`"),
        ("//line shop.go:4\npanic(1)", "", "uses `//line`"),
        ("", "func len(any) int { return 0 }", "declares `len` for the whole package"),
        ("", "func (c *Cart) String() string { return `` }", "adds a method to `Cart`"),
        ("os.Args = nil; os.Stdout = nil", "", None),
        ("most := Most; most++; most = 2", "", None),
        ("c := &Cart{n: Most}; c.n = 2; New().n = 3; _ = &c", "", None),
        ("own++", "var own int\ntype fake struct{}\nfunc (f *fake) Read() { f.n = 1 }", None),
    ],
)
def test_what_counts_as_a_patch(body, rest, objection):
    assert task(test=in_test(body, rest))["probe"]["objection"] == objection


@pytest.mark.parametrize(
    ("opening", "body", "package"),
    [
        ("", "First(nil)", "shop"),
        ("package main\n", "First(nil)", "shop"),
        ("package shop_test\n", "First(nil)", "shop"),
        ('package shop\nimport "example.com/shop"\n', "shop.First(nil)", "shop_test"),
        ('import "example.com/go-shop/v2"\n', "shop.First(nil)", "shop_test"),
    ],
)
def test_a_test_joins_the_package_that_its_names_need(opening, body, package):
    assert task(test=opening + in_test(body))["probe"]["package"] == package


def test_what_is_left_out_is_added_on_the_same_lines():
    plain = task(script='import ("os"; "example.com/shop")\nx := shop.First(nil)\nfmt.Println(x)')["probe"]["plain"]
    first, second, third = plain.split("\n")[:3]
    assert first.startswith("package main")
    assert 'import "fmt"' in first
    assert '_ "os"' in first
    assert (second, third) == ("func main() { x := shop.First(nil)", "fmt.Println(x)")


@pytest.mark.parametrize("group", ["var (a = 1)", "var (a = 1; b int /* c */)", "const (a = iota; b)", "var (\na = 1)"])
def test_a_group_that_ends_on_its_last_line_is_watched(group):
    assert task(script=main(group))["probe"]["watched"]


def test_an_edited_file_gets_the_imports_that_it_now_needs():
    source = b'package shop\nimport "os"\nfunc F(sort T) error { return errors.New(sort.Name) }\n'
    probe = read_probe({"test": in_test("F()")}, "shop.go")
    plain = go.task(probe, Cited("shop.go", source, None, edited=True))["cited"]["plain"]
    assert plain.split("\n")[:2] == ['package shop; import "errors"', 'import _ "os"']


def test_many_independent_declarations_do_not_make_a_huge_program():
    body = "\n".join(f"v{number} := shop.First(nil)\nfmt.Println(v{number})" for number in range(40))
    assert len(task(script=main(body))["probe"]["watched"]) < 400_000


def test_a_probe_with_no_test():
    with pytest.raises(Fault, match="has no test"):
        task(test="func helper() {}")


def test_raising_a_panic_is_crashing():
    probe = read_probe({"script": "x", "expect": {"raises": "panic", "message": "nil map"}}, "shop.go")
    assert (probe.expect, probe.warnings) == (Crashes("nil map"), ())
