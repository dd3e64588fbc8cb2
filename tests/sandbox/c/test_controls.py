"""With no crash through the cited lines, an edit of them must show that they matter."""

import pytest

from sandbox.controls import Base
from tests.sandbox.c.proofs import prove
from tests.sandbox.proofs import Files

HEAD = """\
#include <stdlib.h>
int twice(int n) {
    return n + 2; // cited
}
int version(void) {
    return 2;
}
void halve(int n) {
    while (n != 1) n /= 2; // loop
}
void drain(int (*next)(void)) {
    while (next() >= 0) {} // drain
}
"""
WRONG = {"prints": "7"}
CALL = 'printf("%d", twice(5));'


def script(body, functions=""):
    return f'#include <stdio.h>\n#include "lib.c"\n{functions}\nint main(void) {{ {body} }}'


@pytest.mark.parametrize(
    ("body", "expect", "suggestion", "code"),
    [
        (CALL, WRONG, "return n * 2;", "reproduced"),
        ("exit(twice(5));", {"exits": 7}, "return n * 2;", "reproduced"),
        (CALL, WRONG, None, "no_control"),
        ('twice(5); puts("7");', WRONG, "return n * 2;", "survives_edit"),
        ("twice(5); return 7;", {"exits": 7}, "exit(0);", "control_failed"),
        ('twice(5); puts("7");', WRONG, "return n *;", "control_failed"),
        ('puts("1"); twice(5); puts("7");', {"prints": "1\n7"}, "int close(int); return close(1);", "control_failed"),
    ],
)
def test_the_fix_control_serves_only_if_the_probe_runs_to_its_end(thrifty, body, expect, suggestion, code):
    result = prove(thrifty, {"lib.c": HEAD}, script(body), expect, suggestion=suggestion)
    assert result.code == code, result.reason


@pytest.mark.parametrize(
    ("body", "expect", "code", "origin"),
    [
        (CALL, WRONG, "reproduced", "introduced"),
        ('twice(5); printf("%d", version());', {"prints": "2"}, "survives_edit", None),
    ],
)
def test_the_base_serves_only_by_what_it_has_on_the_cited_lines(thrifty, body, expect, code, origin):
    base = Base(Files({"lib.c": HEAD.replace("n + 2", "n * 2").replace("return 2", "return 1")}), "lib.c")
    result = prove(thrifty, {"lib.c": HEAD}, script(body), expect, base=base)
    assert (result.code, result.origin and result.origin.outcome) == (code, origin), result.reason


@pytest.mark.parametrize(
    ("cite", "body", "callback", "code"),
    [
        ("loop", "for (;;) halve(2);", "", "hang_in_probe"),
        ("drain", "drain(next);", "return abs(0);", "reproduced"),
        ("drain", "drain(next);", "for (;;) halve(2);", "hang_in_probe"),
    ],
)
def test_a_hang(thrifty, quick_hangs, cite, body, callback, code):
    options = {"cite": f"// {cite}", "suggestion": "return;", "timeout": 0.2}
    probe = script(body, f"int next(void) {{ {callback} }}")
    result = prove(thrifty, {"lib.c": HEAD}, probe, {"hangs": True}, **options)
    assert result.code == code, result.reason


@pytest.mark.parametrize(("guard", "code"), [("0", "reproduced"), ("NONE", "control_failed")])
def test_deleted_lines_must_cure_the_head_when_they_are_put_back(thrifty, guard, code):
    head = "\nint share(int total, int n) {\n    return total / n;\n}\n"
    before = "#define NONE 0" + head.replace("{\n", f"{{\n    if (!n) return {guard}; // cited\n")
    base = Base(Files({"lib.c": before}), "lib.c", edits=((range(3, 4), range(3, 3)),))
    result = prove(thrifty, {"lib.c": head}, script("share(1, 0);"), "FPE", side="LEFT", base=base)
    assert result.code == code, result.reason
