"""Rewrites a `test` so that the harness sees how each of its tests ends, in any framework."""

import json
import re

from tree_sitter import Node

from sandbox.languages.javascript import idioms, slips, syntax
from sandbox.languages.javascript.constants import Constants
from sandbox.languages.javascript.imports import Imports
from sandbox.languages.javascript.rewrite import Rewrite
from sandbox.languages.javascript.syntax import PROBE, arguments, bare, field, kind, parts, text

FRAMEWORKS = {"node:test": "node", "vitest": "vitest", "@jest/globals": "jest"}

# What each module is called when it is taken as a whole.
_MODULES = {
    **dict.fromkeys(FRAMEWORKS, "test"),
    **dict.fromkeys(("assert", "assert/strict", "node:assert", "node:assert/strict"), "assert"),
}
_TESTS = {"test", "it"}
_FIXTURES = {"describe", "suite", "before", "after", "beforeEach", "afterEach", "beforeAll", "afterAll"}
# A failure is what these expect.
_INVERTED = {"fails", "failing", "todo"}
_COMPARISONS = {"===", "==", "!==", "!=", "<", "<=", ">", ">="}
# How many of an assertion's arguments decide it. The rest is its message.
_OPERANDS = {
    re.compile(r"assert|strict|ok|ifError|is(True|False|Ok|Null)"): 1,
    re.compile(r"(not|deep|strict|partial)\w*Equal|equal|match|throws|rejects|doesNot\w+"): 2,
}


def framework(imports: Imports) -> str | None:
    return next((FRAMEWORKS[name] for name in imports.specifiers if name in FRAMEWORKS), None)


def watch_tests(rewrite: Rewrite, root: Node, imports: Imports, *, knock_out: bool) -> None:
    aliases, constants = _aliases(root, imports), Constants(root)
    for attempt in (node for node in syntax.walk(root) if node.type == "try_statement" and knock_out):
        idioms.lose_flags(rewrite, attempt)
    for call in (node for node in syntax.walk(root) if node.type == "call_expression"):
        first, *rest = _path(call)
        path = [aliases.get(first, first), *rest]
        if assertion := _assertion(call, path):
            operands, message = assertion
            _watch_assertion(rewrite, call, operands, constants.decide(operands), knock_out=knock_out)
            _watch_operands(rewrite, root, call, path, operands, knock_out=knock_out)
            # A call in the message would abandon an assertion whose verdict does not need it.
            for part in message if knock_out else ():
                rewrite.replace(part, "undefined")
        elif body := _body(call, path):
            hook = "test" if _FIXTURES.isdisjoint(path) else "fixture"
            rewrite.around(body, f"{PROBE}.{hook}(", f", {json.dumps('each' in path)})")


def _watch_assertion(rewrite: Rewrite, call: Node, operands: list[Node], is_foregone: bool, *, knock_out: bool) -> None:
    demanding = idioms.block_that_must_throw(call) if is_foregone else None
    if demanding and knock_out:
        idioms.trip_instead(rewrite, demanding, call)
    facts = {
        "check": str(call.start_byte),
        "isForegone": is_foregone and not demanding,
        "demandsThrow": bool(demanding),
        "judgesArgument": _judges_argument(call, operands),
    }
    waits = ("await ", "async ") if syntax.suspends(call) else ("", "")
    rewrite.around(call, f"{waits[0]}{PROBE}.check({json.dumps(facts)}, {waits[1]}() => ", ")")


def _watch_operands(
    rewrite: Rewrite, root: Node, call: Node, path: list[str], operands: list[Node], *, knock_out: bool
) -> None:
    if path[-1] in idioms.ALWAYS_FAIL:
        return
    place, operator = str(call.start_byte), text(field(bare(operands[0]), "operator")) if operands else ""
    # The exception of `assert.ok(a === b)` holds neither value.
    if operator in _COMPARISONS and [text(other) for other in operands[1:]] in ([], ["true"]) and "not" not in path:
        operands, path = parts(bare(operands[0])), ["strictEqual" if operator in ("===", "==") else "ok"]
        for number, side in enumerate(operands):
            rewrite.around(side, f"{PROBE}.side((", f'), "{place}", {number})')
    for suspect, *slip in () if knock_out else slips.suspects(root, path, operands):
        rewrite.around(suspect, f"{PROBE}.suspect((", f"), {json.dumps([place, *slip])[1:-1]})")


def _aliases(root: Node, imports: Imports) -> dict[str, str]:
    """The usual names of what the test took from a framework or an assertion library."""
    found: dict[str, str] = {}
    for specifier, named in imports.bindings:
        if whole := _MODULES.get(specifier):
            found |= {local: whole if name in ("default", "*") else name for local, name in named.items()}
    for node in syntax.walk(root):
        given = arguments(field(node, "value")) if node.type == "variable_declarator" else []
        if given and (whole := _MODULES.get(text(given[0])[1:-1])):
            pairs = [pair for pair in parts(field(node, "name")) if pair.type == "pair_pattern"]
            found |= {text(field(pair, "value")): text(field(pair, "key")) for pair in pairs}
            found[text(field(node, "name"))] = whole
    return found


def _assertion(call: Node, path: list[str]) -> tuple[list[Node], list[Node]] | None:
    """The arguments that decide an assertion, and those that are its message. None for any other call."""
    given, is_matcher = arguments(call), path[0] == "expect" and len(path) > 1
    if kind(call.parent) in syntax.MEMBERS or not (is_matcher or len(path) == 1 or {"assert", "strict"} & set(path)):
        return None
    if path[-1] in idioms.ALWAYS_FAIL:
        grounds = idioms.grounds(call)
        return [grounds] if grounds else [], []
    if is_matcher:
        calls = [inner for inner in syntax.walk(call) if inner.start_byte == call.start_byte and arguments(inner)]
        subject = arguments(calls[-1]) if calls else []
        return ([subject[0], *given], subject[1:]) if subject and calls[-1] != call else None
    count = next((count for named, count in _OPERANDS.items() if named.fullmatch(path[-1])), 0)
    return (given[:count], given[count:]) if count else None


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
