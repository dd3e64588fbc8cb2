"""Rewrites a `test` so that the harness sees how each of its tests ends, in any framework."""

import json
import re

from tree_sitter import Node

from sandbox.languages.javascript import syntax
from sandbox.languages.javascript.imports import Imports
from sandbox.languages.javascript.rewrite import Rewrite
from sandbox.languages.javascript.syntax import PROBE, arguments, bare, field, kind, last_name, parts, text

FRAMEWORKS = {"node:test": "node", "vitest": "vitest", "@jest/globals": "jest"}

_TESTS = {"test", "it"}
_FIXTURES = {"describe", "suite", "before", "after", "beforeEach", "afterEach", "beforeAll", "afterAll"}
# A failure is what these expect.
_INVERTED = {"fails", "failing", "todo"}
_ALWAYS_FAIL = {"fail", "unreachable"}
# How many of an assertion's arguments decide it. The rest is its message.
_OPERANDS = {
    re.compile(r"assert|strict|ok|ifError|is(True|False|Ok|Null)|throws|rejects|doesNot(Throw|Reject)"): 1,
    re.compile(r"(not|deep|strict|partial)\w*Equal|equal|match|doesNotMatch"): 2,
}
_LITERALS = {
    "number",
    "string",
    "true",
    "false",
    "null",
    "undefined",
    "regex",
    "property_identifier",
    "string_fragment",
}
_COMPOSITES = {"array", "object", "pair", "unary_expression", "binary_expression", "template_string"}


def framework(imports: Imports) -> str | None:
    return next((FRAMEWORKS[name] for name in imports.specifiers if name in FRAMEWORKS), None)


def watch_tests(rewrite: Rewrite, root: Node, imports: Imports) -> None:
    aliases = {
        local: "test" if name == "default" else name
        for specifier, named in imports.bindings
        if specifier in FRAMEWORKS
        for local, name in named.items()
    }
    constants = _Constants(root)
    for call in (node for node in syntax.walk(root) if node.type == "call_expression"):
        path = [aliases.get(name, name) for name in _path(call)]
        if (operands := _operands(call, path)) is not None:
            facts = json.dumps([str(call.start_byte), constants.decide(operands), _judges_argument(call, operands)])
            waits = ("await ", "async ") if syntax.suspends(call) else ("", "")
            rewrite.around(call, f"{waits[0]}{PROBE}.check({facts[1:-1]}, {waits[1]}() => ", ")")
        elif body := _body(call, path):
            hook = "test" if _FIXTURES.isdisjoint(path) else "fixture"
            rewrite.around(body, f"{PROBE}.{hook}(", f", {json.dumps('each' in path)})")


def _operands(call: Node, path: list[str]) -> list[Node] | None:
    """What decides an assertion, without its message. None for any other call."""
    name, given = last_name(field(call, "function")), arguments(call)
    is_matcher = path[0] == "expect" and len(path) > 1
    if not (is_matcher or len(path) == 1 or {"assert", "strict"} & set(path)):
        return None
    if name in _ALWAYS_FAIL:
        return []
    if is_matcher:
        subject = next((inner for inner in syntax.walk(call) if _path(inner) == ["expect"] and arguments(inner)), None)
        is_whole = kind(call.parent) not in syntax.MEMBERS
        return (
            [arguments(subject)[0], *given] if subject and is_whole and subject.start_byte == call.start_byte else None
        )
    return next((given[:count] for named, count in _OPERANDS.items() if named.fullmatch(name)), None)


def _judges_argument(call: Node, operands: list[Node]) -> bool:
    """Whether it looks at what the function around it was given, or at a name worked out from that."""
    function = next((outer for outer in syntax.ancestors(call) if outer.type in syntax.FUNCTIONS), None)
    if function is None:
        return False
    given = set(syntax.names(syntax.parameters(function)))
    for node in syntax.walk(function):
        if node.type == "variable_declarator" and given & _identifiers(node):
            given.update(syntax.names(node))
    return any(given & _identifiers(operand) for operand in operands)


def _identifiers(node: Node) -> set[str]:
    return {text(inner) for inner in syntax.walk(node) if inner.type.endswith("identifier")}


def _path(node: Node) -> list[str]:
    """`test.each(rows)(...)` gives `test` and `each`."""
    names = []
    while (node := bare(node)).type in (*syntax.MEMBERS, "call_expression"):
        names += [syntax.property_name(node)] if node.type in syntax.MEMBERS else []
        node = parts(node)[0]
    return [text(node), *reversed(names)]


def _body(call: Node, path: list[str]) -> Node | None:
    given = arguments(call)
    is_subtest = path[1:] == ["test"] and len(given) > 1
    is_curried = kind(call.parent) == "call_expression"
    if not (path[0] in _TESTS | _FIXTURES or is_subtest) or not _INVERTED.isdisjoint(path) or is_curried:
        return None
    inline = [argument for argument in given if bare(argument).type in syntax.FUNCTIONS]
    return next(reversed(inline or [argument for argument in given if argument.type == "identifier"]), None)


class _Constants:
    """Finds an assertion whose verdict is written in the test, whatever the code does."""

    def __init__(self, root: Node) -> None:
        self._names: set[str] = set()
        declarators = [node for node in syntax.walk(root) if node.type == "variable_declarator"]
        declared = [text(field(node, "name")) for node in declarators]
        for node, name in zip(declarators, declared, strict=True):
            value = field(node, "value")
            # The code may fill an array or an object that the test gave it.
            is_fixed = text(node.parent).startswith("const") and declared.count(name) == 1
            if value and is_fixed and bare(value).type not in ("array", "object") and self._holds(value):
                self._names.add(name)

    def decide(self, operands: list[Node]) -> bool:
        is_itself = len(operands) == 2 and operands[0].type == "identifier" and text(operands[0]) == text(operands[1])
        return is_itself or all(map(self._holds, operands))

    def _holds(self, node: Node) -> bool:
        node = bare(node)
        inner, operator = parts(node), text(field(node, "operator"))
        if operator == "void":
            return True
        if operator == "&&":
            return self._holds(inner[1]) or text(inner[0]) in ("false", "0", "null")
        if operator == "||" and "true" in map(text, inner):
            return True
        if node.type == "sequence_expression":
            return self._holds(inner[-1])
        if node.type == "ternary_expression":
            return text(inner[1]) == text(inner[2]) and self._holds(inner[1])
        if node.type in _COMPOSITES or text(field(node, "function")) in ("Boolean", "Number", "String"):
            return all(map(self._holds, arguments(node) or inner))
        return node.type in _LITERALS or text(node) in self._names
