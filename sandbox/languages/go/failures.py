"""The calls by which a test fails."""

import re

from tree_sitter import Node

from sandbox.languages.go.scopes import Scopes, uses
from sandbox.languages.go.syntax import HOOKS, ancestors, field, line, part, parts, text, walk

_METHODS = ("Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow")
_TESTER = re.compile(r"\*?\w+\.TB?")
_OPPOSITES = ({"==", "!="}, {"<", ">="}, {">", "<="}, {"<=", ">="})
_CONSTANTS = ("int_literal", "float_literal", "rune_literal", "interpreted_string_literal")


class Failures:
    def __init__(self, root: Node, scopes: Scopes) -> None:
        self._root, self._scopes = root, scopes

    def is_tester(self, node: Node) -> bool:
        origin = self._scopes.origin(node) if node.type == "identifier" else None
        return bool(origin and origin.parent and _TESTER.fullmatch(text(field(origin.parent, "type"))))

    def is_method(self, node: Node) -> bool:
        """Such as `t.Errorf`."""
        is_named = node.type == "selector_expression" and text(field(node, "field")) in _METHODS
        return is_named and self.is_tester(part(node, "operand"))

    def watched(self, method: Node) -> str:
        """What stands for the `t` of such a call."""
        tests = [part(each, "condition") for each in ancestors(method) if each.type == "if_statement"]
        shown = {text(name) for name in uses(part(method.parent or method, "arguments"))}
        # Only a message that shows what was tested can tell one failure of an assertion from another.
        shows = any(text(name) in shown for test in tests for name in uses(test))
        flags = f"{shows}, {bool(tests) and all(map(_always_holds, tests))}".lower()
        return f'{HOOKS}.Check({text(field(method, "operand"))}, "{line(method)}:{method.start_byte}", {flags})'

    def is_handed_on(self) -> bool:
        """Whether a library, such as testify, can fail the test."""
        calls = (node for node in walk(self._root) if node.type == "call_expression")
        return any(
            any(map(self.is_tester, parts(field(call, "arguments"))))
            and not self._scopes.function(part(call, "function"))
            for call in calls
        )


def _always_holds(test: Node) -> bool:
    if test.type == "parenthesized_expression":
        return _always_holds(parts(test)[0])
    if test.type != "binary_expression":
        return test.type == "true"
    left, operator, right = part(test, "left"), text(field(test, "operator")), part(test, "right")
    if operator == "&&":
        return _always_holds(left) and _always_holds(right)
    if operator == "||":
        return _always_holds(left) or _always_holds(right) or _leave_no_case(left, right)
    is_length = text(field(left, "function")) in ("len", "cap") and (operator, text(right)) == (">=", "0")
    return is_length or (operator in ("==", "<=", ">=") and left.type == "identifier" and left.text == right.text)


def _leave_no_case(one: Node, other: Node) -> bool:
    """As `n == 2` and `n != 2` do, or `n != 1` and `n != 2`."""
    if {one.type, other.type} != {"binary_expression"} or part(one, "left").text != part(other, "left").text:
        return False
    operators, values = (
        {text(field(each, "operator")) for each in (one, other)},
        (part(one, "right"), part(other, "right")),
    )
    if values[0].text == values[1].text:
        return operators in _OPPOSITES
    return operators == {"!="} and all(value.type in _CONSTANTS for value in values)
