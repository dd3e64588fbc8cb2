"""What makes an input unfair although each of its values has the right type."""

from __future__ import annotations

import functools
import linecache
import re
from collections.abc import Callable
from inspect import Parameter

from ..tracebacks import frames
from .callees import Callee
from .docstrings import alternatives, bounds, conditions
from .plan import Plan
from .shapes import Shape, families
from .values import SEQUENCES, UNKNOWN, Input, Value, within

# A template with the wrong placeholders is as good as an argument of the wrong type.
_TEMPLATE = re.compile(r"(?i)format$|fmt$|template$")
_FORMATTING = re.compile(r"format(?:_map)?\(|\s%\s")
_BREAKS: dict[str, Callable[[Value], bool]] = {
    "filled": lambda value: value.data in ("", b"") or (value.kind in (*SEQUENCES, "dict") and not value.parts),
    "positive": lambda value: value.kind in ("int", "float") and not value.data > 0,
    "not_negative": lambda value: value.kind in ("int", "float") and not value.data >= 0,
    "not_zero": lambda value: value.kind in ("int", "float") and value.data == 0,
}


def unfairness(given: Input, plan: Plan, error: BaseException) -> str:
    """As the end of a sentence; or nothing."""
    frame, line = frames(error)[-1]
    formats = _FORMATTING.search(linecache.getline(frame.f_code.co_filename, line or 0))
    for call in (value for each in (given.call, *given.steps) for value in within(each) if value.kind == "call"):
        callee = plan.callees.all[call.callee]
        for name, value in call.arguments.items():
            if any(breaks(value) for breaks in _conditions(callee, name)):
                return f"the docstring of `{callee.title}` rules that `{name}` out"
            if formats and _TEMPLATE.search(name) and not _is_shown(value, name, callee):
                return f"only with a `{name}` that no caller passes"
        if not _is_seen_together(call, callee, plan):
            return f"no caller of `{callee.title}` passes those types together"
    return ""


def _is_shown(value: Value, name: str, callee: Callee) -> bool:
    passed = (example.arguments.get(name, UNKNOWN) for example in callee.examples)
    shown = {part for each in passed for part in within(each) if part.kind == "str"}
    return all(part in shown for part in within(value) if part.kind == "str")


@functools.cache
def _conditions(callee: Callee, name: str) -> list[Callable[[Value], bool]]:
    tests = [_BREAKS[condition] for condition in conditions(callee.doc, name)]
    if ends := bounds(callee.doc, name):
        tests.append(lambda value: value.kind in ("int", "float") and not ends[0] <= value.data <= ends[1])
    if len(allowed := alternatives(callee.doc, name)) > 1:
        tests.append(lambda value: value.kind == "str" and value.data not in allowed)
    return tests


@functools.cache
def _adapters(callee: Callee) -> set[str]:
    """The options that may be functions which make the other arguments usable."""
    return {
        name
        for example in callee.examples
        for name, value in example.arguments.items()
        if name not in callee.required
        if name == "key" or value.kind in ("unknown", "name") or str(value.data).startswith("lambda")
    }


def _given(call: Value) -> set[str]:
    return {name for name, value in call.arguments.items() if value.kind != "NoneType"}


def _is_seen_together(call: Value, callee: Callee, plan: Plan) -> bool:
    """`add(1, 2)` and `add("a", "b")` do not show that `add(1, "b")` is fair."""

    def kinds(shape: Shape) -> set[object]:
        found = families(shape)
        return found if plan.strict else {one[0] if isinstance(one, tuple) else one for one in found}

    def passed(one: Value, name: str) -> set[object]:
        default = callee.parameters[name].default if name in callee.parameters else Parameter.empty
        value = one.arguments.get(name) or plan.examples.settled(Value("thing", default))
        return kinds(plan.evidence.shape_of(value))

    names = [name for name, shape in callee.shown.items() if len(kinds(shape)) > 1]
    wanted = {name: found for name in names if (found := passed(call, name))}
    # `top(rows, key=size)` does not show that rows can be compared without a key.
    left_out = _adapters(callee) - _given(call) if plan.strict else set()
    if left_out:
        wanted.update({name: passed(call, name) for name in callee.required if name in callee.shown})
    if len(wanted) + bool(left_out) < 2:
        return True
    return any(
        left_out.isdisjoint(_given(example)) and all(found <= passed(example, name) for name, found in wanted.items())
        for example in callee.examples
    )
