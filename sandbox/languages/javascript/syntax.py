"""Syntax trees of JavaScript and TypeScript, and what the rewriting passes ask of them."""

import re
from collections.abc import Iterator
from functools import cache

import tree_sitter_javascript
import tree_sitter_typescript
from tree_sitter import Language, Node, Parser

# The globals through which rewritten code reaches the harness.
CITED = "__prooftier"
PROBE = "__prooftier_probe"

DECLARED_FUNCTIONS = {"function_declaration", "generator_function_declaration"}
FUNCTIONS = {*DECLARED_FUNCTIONS, "function_expression", "generator_function", "arrow_function", "method_definition"}
DECLARED_CLASSES = {"class_declaration", "abstract_class_declaration"}
CLASSES = {*DECLARED_CLASSES, "class"}
VARIABLES = {"lexical_declaration", "variable_declaration", "using_declaration"}
MEMBERS = {"member_expression", "subscript_expression"}
ASSIGNMENTS = {"assignment_expression", "augmented_assignment_expression"}
# Any number of statements may stand in these; anywhere else, two need braces.
BLOCKS = {"program", "statement_block", "switch_case", "switch_default"}
# Nothing in these runs.
ERASED = {
    *("comment", "html_comment", "hash_bang_line", "empty_statement", "ambient_declaration", "function_signature"),
    *("interface_declaration", "type_alias_declaration", "method_signature", "abstract_method_signature"),
    *("type_annotation", "type_arguments", "type_parameters", "type_predicate_annotation", "asserts_annotation"),
    *("implements_clause", "index_signature", "type_query", "nested_type_identifier", "object_type", "function_type"),
}
_TRANSPARENT = {"parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression"}
_NAMES = {"identifier", "shorthand_property_identifier_pattern", "type_identifier"}
_TARGET_FIELDS = {
    "pair_pattern": "value",
    "assignment_pattern": "left",
    "object_assignment_pattern": "left",
    "required_parameter": "pattern",
    "optional_parameter": "pattern",
    "variable_declarator": "name",
}
_TARGET_LISTS = {"object_pattern", "array_pattern", "rest_pattern", "formal_parameters", *VARIABLES}
# TypeScript that the grammar lacks: `<in out T>`, and a generic call signature after a member with no semicolon.
_VARIANCE = re.compile(rb"(?:(?<=<)|(?<=, )|(?<=  ))(?:in out|in|out) (?=[A-Z]\w*(?:[,>\n]| =| extends))")
_SIGNATURE = re.compile(
    rb"((?:[\w)\]}]|[^=]>)\r?\n(?:\s*/\*(?:(?!\*/).){0,4000}\*/\s*\n)?[ \t]*)[ \t](?=<[A-Z\r\nc])", re.DOTALL
)
_GRAMMARS = {
    "js": tree_sitter_javascript.language,
    "ts": tree_sitter_typescript.language_typescript,
    "tsx": tree_sitter_typescript.language_tsx,
}


@cache
def _language(grammar: str) -> Language:
    return Language(_GRAMMARS[grammar]())


def parse(source: bytes, grammar: str) -> Node:
    """The tree's positions are those of the source, even where the grammar had to be shown another text."""
    parser = Parser(_language(grammar))
    root = parser.parse(source).root_node
    if grammar == "js" or not root.has_error:
        return root
    mended = _VARIANCE.sub(lambda found: b" " * len(found[0]), _SIGNATURE.sub(rb"\1;", source))
    return min(root, parser.parse(mended).root_node, key=_unparsed)


def _unparsed(root: Node) -> int:
    size, pending = 0, [root]
    while pending:
        node = pending.pop()
        size += node.end_byte - node.start_byte if node.is_error else node.is_missing
        pending += [child for child in node.children if child.has_error]
    return size


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def field(node: Node | None, name: str) -> Node | None:
    return node.child_by_field_name(name) if node else None


def kind(node: Node | None) -> str:
    return node.type if node else ""


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type not in ERASED] if node else []


def walk(node: Node, *, skip: set[str] = ERASED) -> Iterator[Node]:
    """Outer nodes come first."""
    pending = [node]
    while pending:
        yield (current := pending.pop())
        pending += [child for child in reversed(current.named_children) if child.type not in skip]


def ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)


def bare(node: Node) -> Node:
    """Without the parentheses and type assertions around it."""
    while node.type in (*_TRANSPARENT, "type_assertion") and parts(node):
        node = parts(node)[0]
    return node


def dressed(node: Node) -> Node:
    """With the parentheses and type assertions around it."""
    while node.parent and node.parent.type in _TRANSPARENT:
        node = node.parent
    return node


def is_field(node: Node, name: str) -> bool:
    return field(node.parent, name) == node


def arguments(call: Node | None) -> list[Node]:
    listed = field(call, "arguments")
    return parts(listed) if kind(listed) == "arguments" else []


def property_name(node: Node | None) -> str:
    """`b` for `a.b` and `a["b"]`."""
    index = field(node, "index")
    return text(index)[1:-1] if kind(index) == "string" else text(field(node, "property"))


def last_name(node: Node | None) -> str:
    return text(node) if kind(node) == "identifier" else property_name(node)


def targets(pattern: Node | None) -> list[Node]:
    """What a pattern, a parameter list or a declaration gives values to."""
    if pattern and pattern.type in _TARGET_FIELDS:
        return targets(field(pattern, _TARGET_FIELDS[pattern.type]))
    if pattern and pattern.type in _TARGET_LISTS:
        return [target for part in parts(pattern) for target in targets(part)]
    return [bare(pattern)] if pattern else []


def names(pattern: Node | None) -> list[str]:
    return [text(target) for target in targets(pattern) if target.type in _NAMES]


def parameters(node: Node) -> Node | None:
    return field(node, "parameters") or field(node, "parameter")


def bound_names(root: Node) -> Iterator[str]:
    """A name comes once for each place that declares it."""
    for node in walk(root):
        if node.type in (*FUNCTIONS, *CLASSES, "variable_declarator", "enum_declaration"):
            yield from names(field(node, "name"))
        if node.type in (*FUNCTIONS, "catch_clause"):
            yield from names(parameters(node))
        if node.type == "for_in_statement" and field(node, "kind"):
            yield from names(field(node, "left"))


def takes_rejection(call: Node | None) -> bool:
    """Whether its last argument handles a rejected promise."""
    return (property_name(field(call, "function")), len(arguments(call))) in (("catch", 1), ("then", 2))


def is_constructor(node: Node | None) -> bool:
    return kind(node) == "method_definition" and text(field(node, "name")) == "constructor"


def is_directive(node: Node) -> bool:
    return node.type == "expression_statement" and [part.type for part in parts(node)] == ["string"]


def is_statement(node: Node) -> bool:
    return node.type.endswith(("_statement", "_declaration")) or node.type == "statement_block"


def suspends(node: Node) -> bool:
    """Whether it awaits or yields, and so cannot be moved into a function of its own."""
    return node.type not in FUNCTIONS and any(
        inner.type in ("await_expression", "yield_expression") or (inner.type == "for_in_statement" and _awaits(inner))
        for inner in walk(node, skip=ERASED | FUNCTIONS)
    )


def _awaits(loop: Node) -> bool:
    return any(child.type == "await" for child in loop.children)


def is_optional_chain(node: Node | None) -> bool:
    """Parentheses or a call around part of such a chain would end its short circuit early."""
    while node and node.type in (*MEMBERS, "call_expression", "non_null_expression"):
        if any(child.type in ("optional_chain", "?.") for child in node.children):
            return True
        node = parts(node)[0]
    return False
