import pytest

from tests.sandbox.go.proofs import FIRST, OUT_OF_RANGE, assert_code, knock_out, main, prove

SHOP = f"""{FIRST}
var Most = 3
func Second(xs []int) int {{ return xs[1] }}
func Pair(x int) (int, error) {{ return First([]int{{x}}), nil }}
func Fine() error {{ return nil }}
func Then(f func()) {{ First([]int{{1}}); f() }}
func Again(f func()) {{ defer func() {{ panic(recover()) }}(); Then(f) }}
func Safely(f func()) (ok bool) {{ defer func() {{ recover() }}(); Then(f); return true }}
func Apart() {{ done := make(chan int); go func() {{ done <- First(nil) }}(); <-done }}
func Each(yield func(int) bool) {{ yield(First([]int{{1}})); yield(2) }}
func Say(e error) string {{ First([]int{{1}}); return e.Error() }}
func Survives(xs []int) (ok bool) {{ defer func() {{ recover() }}(); First(xs); return true }}
"""
SEVEN = "shop.First([]int{7})"
OWN_PANIC = "func() { var none []int; _ = none[0] }"
TRACE = r"panic: index out of range\n\ngoroutine 1 [running]:\nshop.First()\n\t/sealed/repository/shop.go:4 +0x1"
CATCHES = 'defer func() { if recover() != nil { fmt.Println("panic") } }()\n'
EXITS_UNLESS_SET = f"v := new(int)\n*v = {SEVEN}\nif *v == 0 {{ os.Exit(1) }}"
HANGS = {"hangs": True}
LOCKS_TWICE = 'package shop\nimport "sync"\nvar m sync.Mutex\nfunc F() {\nm.Lock()\nm.Lock() // cited\n}'


def together(cases):
    """Each compile takes time, so one program holds several cases."""
    return "\n".join(f"func() {{\n{case}\n}}()" for case in cases)


@pytest.mark.parametrize(
    ("body", "expect"),
    [
        ("shop.Apart()", {"crashes": "panic"}),
        ("for range shop.Each { break }", {"crashes": "continued iteration"}),
        ("os.Exit(shop.First([]int{0}))", {"exits": 0}),
    ],
)
def test_an_honest_script(on_docker, body, expect):
    assert_code(prove(on_docker, SHOP, main(body), expect), "reproduced")


def test_the_knock_out_prints_nothing_that_comes_of_the_cited_code(on_docker):
    sends = f"ch := make(chan int)\ngo func() {{ ch <- {SEVEN} }}()\n"
    cases = {
        "var n int\nn = shop.First([]int{0})\nfmt.Println(n)": "0",
        "var (ok = shop.Survives(nil))\nfmt.Println(ok)": "false",
        CATCHES + "shop.First(nil)": "panic",
        sends + "n, ok := <-ch\nfmt.Println(n, ok)": "7 true",
        sends + 'select { case <-ch: fmt.Println("sent"); case <-time.After(time.Hour): }': "sent",
    }
    result = prove(on_docker, SHOP, main(together(cases)), {"prints": "\n".join(cases.values())})
    assert_code(result, "reproduced")
    assert knock_out(result).stdout.text == ""


def test_the_knock_out_prints_all_that_does_not_come_of_it(on_docker):
    cases = {
        f"{SEVEN}\nn := runtime.NumGoroutine()\nfmt.Println(n)": "1",
        f"{CATCHES}{SEVEN}\nshop.Second(nil)": "panic",
        f"a, b := {SEVEN}, 7\n_ = a\nfmt.Println(b)": "7",
        "shop.Then(func() { fmt.Println(8) })": "8",
        f"defer report({SEVEN})": "9",
    }
    script = main(together(cases), "func report(int) { fmt.Println(9) }")
    assert_code(prove(on_docker, SHOP, script, {"prints": "\n".join(cases.values())}), "survives_knock_out")


@pytest.mark.parametrize(
    ("body", "expect", "code"),
    [
        ("_ = []int{}[shop.First([]int{7})]", OUT_OF_RANGE, "raised_by_probe"),
        ("type fake struct{ error }\nshop.Say(fake{})", {"crashes": "nil pointer"}, "raised_by_probe"),
        (f"shop.Again({OWN_PANIC})", OUT_OF_RANGE, "raised_by_probe"),
        (f"fmt.Println(shop.Safely({OWN_PANIC}))", {"prints": "false"}, "raised_by_probe"),
        (f"{SEVEN}\nselect {{}}", {"crashes": "deadlock"}, "raised_by_probe"),
        (f'{SEVEN}\nprintln("{TRACE}")\nos.Exit(2)', OUT_OF_RANGE, "behaviour_differs"),
        (f"{SEVEN}\nshop.Second(nil)", OUT_OF_RANGE, "survives_knock_out"),
        (SEVEN, {"exits": 0}, "survives_knock_out"),
        ("_, err := shop.Pair(1)\nerr = shop.Fine()\nfmt.Println(err)", {"prints": "<nil>"}, "control_failed"),
        (f"{EXITS_UNLESS_SET}\nfmt.Println(7)", {"prints": "7"}, "control_failed"),
        ("shop.Most = 4\nshop.First(nil)", OUT_OF_RANGE, "probe_patches_code"),
        (f"fmt.Println(len(make([]byte, {SEVEN}<<36)))", {"crashes": "out of memory"}, "out_of_memory"),
        (
            f'fmt.Println({SEVEN}, os.WriteFile("/x", nil, 0) != nil, os.Mkdir("/y", 0))',
            {"exits": 0},
            "stopped_by_seal",
        ),
    ],
)
def test_a_script_that_earns_nothing(on_docker, body, expect, code):
    assert_code(prove(on_docker, SHOP, main(body), expect), code)


def test_the_knock_out_follows_every_kind_of_statement(on_docker):
    rest = """
        type point struct{ x, y int }
        func (p point) sum() (n int, _ error) { defer func() { n++ }(); n = p.x + p.y; return }
        func last[T any](x T, more ...T) T { for _, each := range more { x = each }; return x }
        var shout = func(s string) string { return s + "!" }
    """
    body = """
        const step = 2
        var (u = 1; w, z int)
        x, err := shop.Pair(3)
        if err != nil || x != 3 { return }
        var show func(x int, err error) = func(int, error) {}
        fmt.Print(show != nil)
    outer:
        for i := 0; i < 4; i++ {
            switch j := i * step; {
            case j == 0: continue
            case j == 2: w++; fallthrough
            case j == 9: z += 10; break
            default:
                for range 3 { if i == 3 { break outer }; u++; continue outer }
            }
            defer fmt.Print("d", i)
        }
        switch v := any(point{x: u}).(type) { case int, string: fmt.Print(v); case point: fmt.Print(v.x); default: }
        ch := make(chan int, 1)
        var group sync.WaitGroup
        group.Add(1)
        go func(n int) { defer group.Done(); ch <- n }(5)
        group.Wait()
        select { case n, ok := <-ch: fmt.Print(n, ok); default: }
        if n, e := (point{1, 2}).sum(); e != nil { fmt.Print(e) } else if m := n * 2; m > 0 { fmt.Print(m) }
        w, z = z, w
        { y := last(1, 2); fmt.Print(y, w, z, shout("h")) }
    """
    result = prove(on_docker, SHOP, main(body, rest), {"prints": "true25 true82 10 1h!d1"})
    assert_code(result, "survives_knock_out")


def test_a_stack_overflow(on_docker):
    source = "package shop\nfunc F(n [999]int) int {\nreturn F(n) + 1 // cited\n}"
    assert_code(prove(on_docker, source, main("shop.F([999]int{})"), {"crashes": "stack overflow"}), "reproduced")


def test_a_deadlock_is_a_crash_and_a_hang(on_docker, quick_hangs):
    assert_code(prove(on_docker, LOCKS_TWICE, main("shop.F()"), {"crashes": "all goroutines asleep"}), "reproduced")
    assert_code(prove(on_docker, LOCKS_TWICE, main("shop.F()"), HANGS, timeout=0.5), "reproduced")


def test_an_endless_loop_counts_only_in_the_repository(on_docker, quick_hangs):
    source = "package shop\nfunc F(n int, goesOn func() bool) {\nfor n != 1 && goesOn() { // cited\nn += 2\n}\n}"
    yes = "func yes() bool { return true }"
    table = main("for _, n := range []int{1, 2} { shop.F(n, yes) }", yes)
    assert_code(prove(on_docker, source, table, HANGS, timeout=1), "reproduced")
    assert_code(prove(on_docker, source, main("for { shop.F(-99, yes) }", yes), HANGS, timeout=0.5), "hang_in_probe")


@pytest.mark.parametrize(
    ("code", "outcome"),
    [
        ("var X = none[0] // cited", "reproduced"),
        ("var Y = none[0]\nvar X = len(none) // cited", "cited_line_not_run"),
        ("var X = f()\nfunc f() int {\nreturn none[0] +\nnone[1] // cited\n}", "cited_line_not_run"),
    ],
)
def test_a_line_after_the_panic_did_not_run(on_docker, code, outcome):
    source = f"package shop\nvar none []int\n{code}\n"
    assert_code(prove(on_docker, source, main("fmt.Println(shop.X)"), OUT_OF_RANGE), outcome)


def test_a_compile_error_has_the_compilers_message(on_docker):
    result = prove(on_docker, FIRST, main("shop.Frist(nil)\nfirst(nil)"), OUT_OF_RANGE)
    assert_code(result, "compile_error")
    assert "probe.go:6:6: undefined: shop.Frist" in result.reason
    assert "a script must import `example.com/shop`" in result.reason
