"""What a probe's own text settles, whatever the code under test does."""

from collections import Counter

from tree_sitter import Node

from sandbox.languages.javascript import syntax
from sandbox.languages.javascript.syntax import arguments, bare, field, parts, text

_LITERALS = {"number", "string", "true", "false", "null", "undefined", "regex"}
_PIECES = {"property_identifier", "string_fragment", "escape_sequence"}
_COMPOSITES = {
    *("array", "object", "pair", "unary_expression", "binary_expression"),
    *("template_string", "template_substitution"),
}
_CONVERSIONS = {"Boolean", "Number", "String", "JSON.stringify"}


class Constants:
    def __init__(self, root: Node) -> None:
        self._values: dict[str, Node] = {}
        bound = Counter(syntax.bound_names(root))
        bound.update(name for node in syntax.walk(root) for name in _reassigned(node))
        for node in syntax.walk(root):
            name, value = text(field(node, "name")), field(node, "value")
            is_fixed = node.type == "variable_declarator" and bound[name] == 1
            # The code may fill an array or an object that the test gave it.
            if value and is_fixed and bare(value).type not in ("array", "object") and self._is_settled(value):
                self._values[name] = value

    def decide(self, operands: list[Node]) -> bool:
        """Whether an assertion on these has its verdict written in the test."""
        return _is_one_name(operands) or all(map(self._is_settled, operands))

    def spelled_out(self, node: Node) -> str | None:
        """Plain JavaScript that has the same value in any scope, if there is such."""
        node = bare(node)
        if node.type in _LITERALS | _PIECES or text(node) in ("NaN", "Infinity"):
            return text(node)
        if text(node) in self._values:
            value = self.spelled_out(self._values[text(node)])
            return value and f"({value})"
        if node.type not in _COMPOSITES and text(field(node, "function")) not in _CONVERSIONS:
            return None
        source, pieces, position = node.text or b"", [], 0
        for part in arguments(node) if node.type == "call_expression" else parts(node):
            if (spelled := self.spelled_out(part)) is None:
                return None
            opening, closing = ("", "") if bare(part) == part else "()"
            pieces += [source[position : part.start_byte - node.start_byte].decode(), opening, spelled, closing]
            position = part.end_byte - node.start_byte
        return "".join(pieces) + source[position:].decode()

    def _is_settled(self, node: Node) -> bool:
        node = bare(node)
        inner, operator = parts(node), text(field(node, "operator"))
        if operator == "void" or (node.type == "binary_expression" and _is_one_name(inner)):
            return True
        if operator == "&&":
            return self._is_settled(inner[1]) or text(inner[0]) in ("false", "0", "null")
        if operator == "||" and "true" in map(text, inner):
            return True
        if node.type == "sequence_expression":
            return self._is_settled(inner[-1])
        if node.type == "ternary_expression":
            return text(inner[1]) == text(inner[2]) and self._is_settled(inner[1])
        if node.type in _COMPOSITES or text(field(node, "function")) in _CONVERSIONS:
            return all(map(self._is_settled, arguments(node) or inner))
        return node.type in _LITERALS | _PIECES or text(node) in self._values


def _reassigned(node: Node) -> list[str]:
    if node.type == "update_expression":
        return syntax.names(field(node, "argument"))
    return syntax.names(field(node, "left")) if node.type in (*syntax.ASSIGNMENTS, "for_in_statement") else []


def _is_one_name(operands: list[Node]) -> bool:
    return len(operands) == 2 and operands[0].type == "identifier" and text(operands[0]) == text(operands[1])
