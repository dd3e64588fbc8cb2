"""Finds assertions that fail because of how the test is written, whatever value the code computes."""

from collections.abc import Iterator

from tree_sitter import Node

from sandbox.languages.javascript import syntax
from sandbox.languages.javascript.syntax import bare, field, kind, parts, text

_IDENTITIES = {"equal", "strictEqual", "toBe"}
_EQUALITIES = {*_IDENTITIES, "deepEqual", "deepStrictEqual", "toEqual", "toStrictEqual"}
_FRESH = {"array", "object", "new_expression"}
_PLAIN = {"number", "string", "true", "false", "array", "object"}
# These are about a promise itself.
_TAKE_PROMISES = {"rejects", "resolves", "doesNotReject", "eventually", "toBeInstanceOf"}


def suspects(root: Node, path: list[str], operands: list[Node]) -> Iterator[tuple[Node, str, str]]:
    """Each is an expression, the kind of value that would make it a slip, and words to follow "the test"."""
    is_equality = path[-1] in _EQUALITIES and "not" not in path and len(operands) == 2
    for operand, other in zip(map(bare, operands), map(bare, reversed(operands)), strict=True):
        shown = " ".join(text(operand).split())[:60]
        if is_equality and path[-1] in _IDENTITIES and operand.type in _FRESH:
            yield operand, "object", f"compares with the new object `{shown}` by identity; use `deepEqual` or `toEqual`"
        if is_equality and operand.type in syntax.MEMBERS and other.type in _PLAIN:
            yield operand, "function", f"asserts on `{shown}` itself; call it"
        is_about_promise = not _TAKE_PROMISES.isdisjoint(path) or (is_equality and _result(root, other) == other)
        if (result := _result(root, operand)) and not (is_about_promise and result == operand):
            yield (
                result,
                "promise",
                f"never awaits `{' '.join(text(result).split())[:60]}`; await it in an `async` test",
            )
    if operands and {"resolves", "rejects"} & set(path):
        yield (
            operands[0],
            "settled",
            "treats a plain value as a promise; assert on it directly, or drop the inner `await`",
        )
    if path[-1].startswith("toThrow") and _TAKE_PROMISES.isdisjoint(path):
        yield operands[0], "value", f"gives `{path[-1]}` a result; give it a function, as in `expect(() => f())`"


def _result(root: Node, node: Node) -> Node | None:
    """The call whose result it reads, or the name for that. A promise deeper in a result is the repository's slip."""
    while node.type in syntax.MEMBERS and not syntax.is_optional_chain(node):
        node = bare(parts(node)[0])
    if node.type != "identifier":
        return node if node.type == "call_expression" else None
    declarators = [one for one in syntax.walk(root) if one.type == "variable_declarator"]
    binding = [one for one in declarators if text(node) in syntax.names(one)]
    values = [bare(field(one, "value") or one) for one in binding]
    if not values or any(value.type != "call_expression" for value in values):
        return None
    # `const { total } = f()` has read the result already.
    return node if kind(field(binding[0], "name")) == "identifier" else values[0]
