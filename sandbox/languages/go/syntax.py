"""Go as tree-sitter parses it, and edits that keep every line's number."""

from collections.abc import Iterable, Iterator

import tree_sitter_go
from tree_sitter import Language, Node, Parser

# The name under which rewritten files import the harness's package, and what stands for its path until the seal.
HOOKS = "_prooftier"
IMPORT_HOOKS = f'; import {HOOKS} "<prooftier hooks>"'
FUNCTIONS = ("function_declaration", "method_declaration", "func_literal")
CLAUSES = ("expression_case", "type_case", "communication_case", "default_case")

_GO = Language(tree_sitter_go.language())

# The bytes from the first offset to the second become the text.
Edit = tuple[int, int, str]


def parse(source: bytes) -> Node:
    return Parser(_GO).parse(source).root_node


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def line(node: Node) -> int:
    return node.start_point[0] + 1


def last_line(node: Node) -> int:
    return node.end_point[0] + 1


def field(node: Node, name: str) -> Node | None:
    return node.child_by_field_name(name)


def part(node: Node, name: str) -> Node:
    """A field that the grammar requires, or in a broken file the node itself."""
    return field(node, name) or node


def parts(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type != "comment"] if node else []


def walk(node: Node, *, skip: tuple[str, ...] = ()) -> Iterator[Node]:
    """In the order of the source. A node of a skipped type is given, but nothing inside it."""
    pending = [node]
    while pending:
        yield (current := pending.pop())
        if current.type not in skip:
            pending += reversed(current.children)


def ancestors(node: Node) -> Iterator[Node]:
    while parent := node.parent:
        yield (node := parent)


def statements(holder: Node | None) -> list[Node]:
    """Those of a block or a clause."""
    return [each for child in parts(holder) if child.type == "statement_list" for each in parts(child)]


def package_clause(root: Node) -> Node | None:
    return next((node for node in root.children if node.type == "package_clause"), None)


def package_name(root: Node) -> str:
    return "".join(map(text, parts(package_clause(root))))


def before(node: Node, addition: str) -> Edit:
    return node.start_byte, node.start_byte, addition


def after(node: Node, addition: str) -> Edit:
    return node.end_byte, node.end_byte, addition


def instead(node: Node, replacement: str) -> Edit:
    return node.start_byte, node.end_byte, replacement


def on_entry(holder: Node, addition: str) -> Edit:
    """First in a block or a clause."""
    return after(next(child for child in holder.children if child.type in ("{", ":")), addition)


def edited(source: bytes, edits: Iterable[Edit], start: int = 0, end: int | None = None) -> str:
    pieces = []
    for first, last, replacement in sorted(edits, key=lambda edit: edit[:2]):
        pieces += [source[start:first], replacement.encode()]
        start = last
    return b"".join([*pieces, source[start:end]]).decode(errors="replace")
