"""What a node's place in the tree says about how it runs."""

from tree_sitter import Node

from sandbox.languages.javascript import syntax
from sandbox.languages.javascript.syntax import bare, field, is_field, kind, parts

# Where an expression is only asked for its value, so that `(other(), it)` does the same. None stands for any part.
_EVALUATED: dict[str, tuple[str, ...] | None] = {
    **dict.fromkeys(("arguments", "array", "spread_element", "sequence_expression", "template_substitution")),
    **dict.fromkeys(("await_expression", "yield_expression", "return_statement", "throw_statement")),
    **dict.fromkeys(("parenthesized_expression", "computed_property_name", "jsx_expression")),
    **dict.fromkeys(("pair", "variable_declarator", "switch_case", "export_statement"), ("value",)),
    **dict.fromkeys(("field_definition", "public_field_definition"), ("value",)),
    **dict.fromkeys((*syntax.ASSIGNMENTS, "assignment_pattern", "object_assignment_pattern"), ("right",)),
    "binary_expression": ("left", "right"),
    "ternary_expression": ("condition", "consequence", "alternative"),
    "subscript_expression": ("index",),
    "arrow_function": ("body",),
    "for_in_statement": ("right",),
    "for_statement": ("condition", "increment"),
}
_NO_VALUES = {"spread_element", "private_property_identifier", "empty_statement"}
# In parentheses under these, `a.b` and `a` are still references and not only values.
_TAKES_REFERENCE = {"call_expression", "unary_expression", "update_expression", *syntax.ASSIGNMENTS}
_OPERANDS = {
    *("expression_statement", "unary_expression", "call_expression", "new_expression", "class_heritage"),
    *("extends_clause", "as_expression", "satisfies_expression", "non_null_expression", *syntax.MEMBERS),
}


def is_evaluated(node: Node) -> bool:
    parent = node.parent
    if not parent or not node.is_named or node.type in _NO_VALUES or syntax.is_statement(node):
        return False
    if parent.type == "jsx_element":
        return node.type in ("jsx_element", "jsx_self_closing_element")
    if parent.type == "parenthesized_expression" and bare(node).type in ("identifier", *syntax.MEMBERS):
        return kind(syntax.dressed(node).parent) not in _TAKES_REFERENCE
    if parent.type == "binary_expression" and is_field(node, "left"):
        return False  # It starts where the whole does, which may be the start of a statement.
    if parent.type == "sequence_expression" and node == parts(parent)[0]:
        return False
    return node.type == "shorthand_property_identifier" or _in_value_position(node)


def _in_value_position(node: Node) -> bool:
    fields = _EVALUATED.get(kind(node.parent), ())
    return fields is None or any(is_field(node, name) for name in fields)


def is_read(name: Node) -> bool:
    """Whether an identifier is read where a call could stand in its place."""
    if is_assigned(name) or any(outer.type == "decorator" for outer in syntax.ancestors(name)):
        return False
    return _in_value_position(name) or kind(name.parent) in _OPERANDS


def is_assigned(node: Node) -> bool:
    node = syntax.dressed(node)
    parent = kind(node.parent)
    if parent in (*syntax.ASSIGNMENTS, "assignment_pattern", "for_in_statement"):
        return is_field(node, "left")
    if parent == "unary_expression":
        return kind(field(node.parent, "operator")) == "delete"
    return parent in ("update_expression", "array_pattern", "rest_pattern", "pair_pattern")


def is_erased(node: Node) -> bool:
    if node.type in ("import_statement", "export_statement"):
        declared = field(node, "declaration")
        return any(child.type == "type" for child in node.children) or kind(declared) in syntax.ERASED
    if node.type in ("field_definition", "public_field_definition"):
        return not field(node, "value") and not field(node, "decorator")
    return node.type in syntax.ERASED or syntax.is_directive(node)


def defines_function(node: Node | None) -> bool:
    """Whether running it does no more than give a name to a function or a class."""
    if node is None:
        return False
    node = bare(node)
    if node.type in (*syntax.VARIABLES, "expression_statement"):
        return all(map(defines_function, parts(node)))
    if node.type == "assignment_expression":
        return defines_function(field(node, "right"))
    if node.type in ("export_statement", "variable_declarator", "pair", "field_definition", "public_field_definition"):
        return defines_function(field(node, "declaration") or field(node, "value"))
    return node.type in syntax.FUNCTIONS or node.type in syntax.CLASSES
