"""What makes an input unfair although each of its values has the right type."""

from __future__ import annotations

import functools
import linecache
import os
import re
from collections.abc import Callable

from ..tracebacks import frames, message
from .callees import Callee
from .combinations import is_seen_together, suits_its_switches
from .docstrings import alternatives, bounds, conditions
from .plan import Plan
from .values import SEQUENCES, UNKNOWN, Input, Value, within

# A template with the wrong placeholders is as good as an argument of the wrong type.
_TEMPLATE = re.compile(r"(?i)format$|fmt$|template$")
_FORMATTING = re.compile(r"format(?:_map)?\(|\s%\s")
_OF_LENGTH = re.compile(r"(?i)4,?300|max_str_digits|(?:thousands of|many) digits|digit limit|\b(?:very long|huge)\b")
_SAME_LENGTH = re.compile(r"(?i)\b(?:same|equal)[\s-]+(?:length|size)")
_HANDS_ON = re.compile(r"(\w+)\(((?:(?:[^*,()]|\(\))+,)*?)\s*\*+\w")
_MISFIT = re.compile(r"\(\) (?:takes|missing \d+ required|got multiple values|got an unexpected keyword)")
_BREAKS: dict[str, Callable[[Value], bool]] = {
    "filled": lambda value: value.data in ("", b"") or (value.kind in (*SEQUENCES, "dict") and not value.parts),
    "positive": lambda value: value.kind in ("int", "float") and not value.data > 0,
    "not_negative": lambda value: value.kind in ("int", "float") and not value.data >= 0,
    "not_zero": lambda value: value.kind in ("int", "float") and value.data == 0,
}


def unfairness(given: Input, plan: Plan, error: BaseException, finding: str) -> str:
    """As the end of a sentence; or nothing."""
    frame, line = frames(error)[-1]
    said = message(error)
    if frame.f_locals.get("self") is os.environ and said.strip("'") not in finding:
        return f"only because the sandbox does not set {said}, which the finding does not name"
    if "integer string conversion" in said and not _OF_LENGTH.search(finding):
        return "only from a number of thousands of digits, which the finding does not speak of"
    if plan.strict and _is_misdecorated(error):
        return "only because a decorator takes other arguments than its function shows"
    if type(error) is AttributeError and _is_declared(error):
        return "only because nothing has set an attribute that the class declares"
    formats = _FORMATTING.search(linecache.getline(frame.f_code.co_filename, line or 0))
    for call in (value for each in (given.call, *given.steps) for value in within(each) if value.kind == "call"):
        callee = plan.callees.all[call.callee]
        for name, value in call.arguments.items():
            if any(breaks(value) for breaks in _conditions(callee, name)):
                return f"the docstring of `{callee.title}` rules that `{name}` out"
            if formats and _TEMPLATE.search(name) and not _is_shown(value, name, callee):
                return f"only with a `{name}` that no caller passes"
        lengths = {len(value.parts) for value in call.parts[1:] if value.kind in SEQUENCES}
        if len(lengths) > 1 and _SAME_LENGTH.search(callee.doc):
            return f"the docstring of `{callee.title}` asks for the same length"
        if not is_seen_together(call, callee, plan) or not suits_its_switches(call, callee, plan):
            return f"no caller of `{callee.title}` passes such arguments together"
    return ""


def _is_misdecorated(error: BaseException) -> bool:
    """Whether a wrapper's arguments did not fit its function, or were shifted by one that it put before them."""
    passed = frames(error)
    for frame, line in passed:
        code = frame.f_code
        call = _HANDS_ON.search(linecache.getline(code.co_filename, line or 0))
        if call and call[1] in code.co_freevars:
            added = {one.strip() for one in call[2].split(",")} - {"", *code.co_varnames[: code.co_argcount]}
            if added or (frame is passed[-1][0] and _MISFIT.search(message(error))):
                return True
    return False


def _is_declared(error: AttributeError) -> bool:
    kinds = type(getattr(error, "obj", None)).__mro__
    return any(getattr(error, "name", None) in getattr(kind, "__annotations__", ()) for kind in kinds)


def _is_shown(value: Value, name: str, callee: Callee) -> bool:
    passed = (example.arguments.get(name, UNKNOWN) for example in callee.examples)
    shown = {part for each in passed for part in within(each) if part.kind == "str"}
    return all(part in shown for part in within(value) if part.kind == "str")


@functools.cache
def _conditions(callee: Callee, name: str) -> list[Callable[[Value], bool]]:
    tests = [_BREAKS[condition] for condition in conditions(callee.doc, name, callee.required == [name])]
    if ends := bounds(callee.doc, name):
        tests.append(lambda value: value.kind in ("int", "float") and not ends[0] <= value.data <= ends[1])
    if len(allowed := alternatives(callee.doc, name)) > 1:
        tests.append(lambda value: value.kind == "str" and value.data not in allowed)
    return tests
