"""What a probe does whatever the code gives. Nothing is compiled here."""

import pytest

from sandbox.languages.go.effects import Effects
from sandbox.languages.go.failures import Failures
from sandbox.languages.go.scopes import Scopes
from sandbox.languages.go.syntax import field, parse, statements, walk

FAILS, PRINTS = ["_prooftier.Fail()"], ['fmt.Println("bug")']
OWN = """
func fail(t *testing.T, n int) { again(t); t.Fatal(n) }
func again(t *testing.T) { again(t) }
func check(t *testing.T, n int) { if n == 1 { return }; t.Fatal(n) }
func say() { fmt.Println("bug") }
"""


def read(body):
    root = parse(f'package p\nimport ("fmt"; "log"; "os")\n{OWN}func T(t *testing.T) {{\n{body}\n}}\n'.encode())
    scopes = Scopes(root)
    return statements(field(root.children[-1], "body"))[-1], scopes, Failures(root, scopes)


@pytest.mark.parametrize(
    ("body", "effects"),
    [
        ("t.Error(F())", FAILS),
        ("defer t.Error(F())", FAILS),
        ("fail(t, F())", FAILS),
        ("ok, bad := func(int) {}, func(int) { t.Fail() }\nbad(F())", FAILS),
        ("var bad = func(int) { t.Fail() }\nbad(F())", FAILS),
        ("if F() == 1 { t.Fail() } else if G() { t.FailNow() } else { fail(t, 1) }", FAILS),
        ("switch F() { case 1: t.Fail(); default: t.Fail() }", FAILS),
        ("select { case <-F(): t.Fail(); case <-G(): t.Fail() }", FAILS),
        ("rows := []int{F()}\nfor _, n := range rows { t.Error(n) }", FAILS),
        ("bad := t.Error\nbad(F())", FAILS),
        ("F(say)", PRINTS),
        ('if F() { fmt.Println("bug") } else { say() }', PRINTS),
        ("F(func() { os.Exit(3) })", ["os.Exit(3)"]),
        ("F(func() { log.Fatal() })", ["_prooftier.Exit(1)"]),
        ("F(func() { os.Exit(0) })", []),
        ("check(t, F())", []),
        ("ok, bad := func(int) {}, func(int) { t.Fail() }\nok(F())", []),
        ("if F() == 1 { t.Fail() } else if G() { t.Fail() }", []),
        ('if F() { say() } else { fmt.Println("fine") }', []),
        ("switch F() { case 1: t.Fail(); case 2: t.Fail() }", []),
        ("switch F() { case 1: default: t.Fail() }", []),
        ("for _, n := range F() { t.Error(n) }", []),
        ("for _, n := range []int{F()} { if n == 1 { continue }; t.Error(n) }", []),
    ],
)
def test_what_an_abandoned_statement_still_does(body, effects):
    statement, scopes, failures = read(body)
    assert Effects(scopes, failures).of(statement) == effects


@pytest.mark.parametrize(
    ("condition", "always"),
    [
        ("n == 2 || true", True),
        ("n == 2 || n != 2", True),
        ("n != 1 || n != 2", True),
        ("len(xs) >= 0", True),
        ("n != 1 && n != 2", False),
        ("n != 1 || m != 2", False),
        ("n != a || n != b", False),
        ("n < 1 || n > 1", False),
    ],
)
def test_a_condition_that_always_holds(condition, always):
    statement, _, failures = read(f"if {condition} {{ t.Fail() }}")
    assert failures.watched(next(filter(failures.is_method, walk(statement)))).endswith("true)") == always
