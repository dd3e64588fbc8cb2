"""What makes an input unfair although each of its values has the right type."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from inspect import Parameter

from .callees import Callee
from .docstrings import alternatives, bounds, conditions
from .plan import Plan
from .shapes import Shape, families
from .values import SEQUENCES, Input, Value, within

# A template with the wrong placeholders is as good as an argument of the wrong type.
_TEMPLATE = re.compile(r"(?i)format$|fmt$|template$")
_BREAKS: dict[str, Callable[[Value], bool]] = {
    "filled": lambda value: value.data in ("", b"") or (value.kind in (*SEQUENCES, "dict") and not value.parts),
    "positive": lambda value: value.kind in ("int", "float") and not value.data > 0,
    "not_negative": lambda value: value.kind in ("int", "float") and not value.data >= 0,
    "not_zero": lambda value: value.kind in ("int", "float") and value.data == 0,
}


def unfairness(given: Input, plan: Plan) -> str:
    """As the end of a sentence; or nothing."""
    for call in (value for each in (given.call, *given.steps) for value in within(each) if value.kind == "call"):
        callee = plan.callees.all[call.callee]
        for name, value in call.arguments.items():
            if any(breaks(value) for breaks in _conditions(callee, name)):
                return f"the docstring of `{callee.title}` rules that `{name}` out"
            if (
                plan.strict
                and _TEMPLATE.search(name)
                and name not in callee.required
                and value.kind == "str"
                and not _is_shown(value, name, callee)
            ):
                return f"only with a `{name}` that no caller passes"
        if not _is_seen_together(call, callee, plan):
            return f"no caller of `{callee.title}` passes those types together"
    return ""


def _is_shown(value: Value, name: str, callee: Callee) -> bool:
    return any(example.arguments.get(name) == value for example in callee.examples)


@functools.cache
def _conditions(callee: Callee, name: str) -> list[Callable[[Value], bool]]:
    tests = [_BREAKS[condition] for condition in conditions(callee.doc, name)]
    if ends := bounds(callee.doc, name):
        tests.append(lambda value: value.kind in ("int", "float") and not ends[0] <= value.data <= ends[1])
    if len(allowed := alternatives(callee.doc, name)) > 1:
        tests.append(lambda value: value.kind == "str" and value.data not in allowed)
    return tests


def _is_seen_together(call: Value, callee: Callee, plan: Plan) -> bool:
    """`add(1, 2)` and `add("a", "b")` do not show that `add(1, "b")` is fair."""

    def kinds(shape: Shape) -> set[object]:
        found = families(shape)
        return found if plan.strict else {one[0] if isinstance(one, tuple) else one for one in found}

    def passed(one: Value, name: str) -> set[object]:
        default = callee.parameters[name].default if name in callee.parameters else Parameter.empty
        value = one.arguments.get(name) or plan.examples.settled(Value("thing", default))
        return {None} if value.kind == "NoneType" else kinds(plan.evidence.shape_of(value))

    varied = [name for name, shape in callee.shown.items() if len(kinds(shape)) > 1]
    if varied and plan.strict:
        # `top(rows, key="size")` does not show that rows can be compared without a key.
        varied = list(callee.shown)
    wanted = {name: found for name in varied if (found := passed(call, name))}
    if len(wanted) < 2:
        return True
    return any(all(found <= passed(example, name) for name, found in wanted.items()) for example in callee.examples)
