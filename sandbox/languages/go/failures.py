"""The calls by which a test fails, and the other effects that a probe has whatever the code gives."""

import re

from tree_sitter import Node

from sandbox.languages.go.scopes import Scopes, uses
from sandbox.languages.go.syntax import FUNCTIONS, HOOKS, ancestors, field, line, part, parts, statements, text, walk

_METHODS = ("Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow")
_TESTER = re.compile(r"\*?\w+\.TB?")
_LIBRARY_FAILS = re.compile(r".*/(assert|require)\.Fail\w*")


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
            any(map(self.is_tester, parts(field(call, "arguments")))) and not self._function(part(call, "function"))
            for call in calls
        )

    def owed(self, statement: Node) -> list[str]:
        """What the knock-out must still do when it abandons this statement, since no result decides it."""
        literals = [node for node in walk(statement, skip=("func_literal", "block")) if node.type == "func_literal"]
        inside = [each for literal in literals for each in _certain(literal)]
        prints = [text(each) for each in inside if self._prints_constant(each)]
        fails = any(map(self._fails, (statement, *inside)))
        exits = self._called(statement).startswith("log.Fatal")
        return prints + [f"{HOOKS}.Fail()"] * fails + [f"{HOOKS}.Exit(1)"] * exits

    def _fails(self, statement: Node, *, deep: bool = True) -> bool:
        if statement.type == "block":
            return any(self._fails(each, deep=deep) for each in statements(statement))
        if statement.type == "if_statement" and (other := field(statement, "alternative")):
            return all(self._fails(branch, deep=deep) for branch in (part(statement, "consequence"), other))
        if not (call := _call(statement)):
            return False
        if deep and (function := self._function(part(call, "function"))):
            return any(self._fails(each, deep=False) for each in _certain(function))
        return self.is_method(part(call, "function")) or bool(_LIBRARY_FAILS.fullmatch(self._called(statement)))

    def _prints_constant(self, statement: Node) -> bool:
        call = _call(statement)
        return bool(call and self._called(statement).startswith("fmt.Print") and not any(uses(part(call, "arguments"))))

    def _called(self, statement: Node) -> str:
        return self._scopes.qualified(part(call, "function")) if (call := _call(statement)) else ""

    def _function(self, name: Node) -> Node | None:
        """The probe's own function of this name."""
        origin = self._scopes.origin(name) if name.type == "identifier" else None
        holder = origin and origin.parent
        if holder and holder.type == "expression_list" and holder.parent:
            holder = next(iter(parts(field(holder.parent, "right"))), None)
        return holder if holder and holder.type in FUNCTIONS else None


def _call(statement: Node) -> Node | None:
    is_call = statement.type == "expression_statement" and parts(statement)[0].type == "call_expression"
    return parts(statement)[0] if is_call else None


def _certain(function: Node) -> list[Node]:
    """Its own statements, up to the first that may leave it."""
    body = statements(field(function, "body"))
    leaves = (any(node.type == "return_statement" for node in walk(each, skip=FUNCTIONS)) for each in body)
    return body[: next((index for index, may in enumerate(leaves) if may), None)]


def _always_holds(test: Node) -> bool:
    if test.type == "parenthesized_expression":
        return _always_holds(parts(test)[0])
    if test.type != "binary_expression":
        return test.type == "true"
    left, operator, right = part(test, "left"), text(field(test, "operator")), part(test, "right")
    if operator in ("||", "&&"):
        return (any if operator == "||" else all)(map(_always_holds, (left, right)))
    return operator in ("==", "<=", ">=") and left.type == "identifier" and left.text == right.text
