"""Changes to a source, made node by node. Every line keeps its number."""

from collections import defaultdict

from tree_sitter import Node

from sandbox.languages.javascript.syntax import ancestors, is_directive, parts

_Pairs = defaultdict[int, list[tuple[bytes, bytes]]]


class Rewrite:
    """Of several changes to one node, the first is the outermost."""

    def __init__(self, source: bytes, root: Node) -> None:
        self._source, self._root = source, root
        self._around: _Pairs = defaultdict(list)
        self._within: _Pairs = defaultdict(list)
        self._replaced: dict[int, bytes] = {}
        self._touched: set[int] = set()

    def around(self, node: Node, before: str, after: str = "") -> None:
        # The space keeps `return(x)` from becoming one word with what is put before `(x)`.
        self._around[self._touch(node)].append((f" {before}".encode(), after.encode()))

    def within(self, block: Node, first: str, last: str = "") -> None:
        """Inside the braces, and after any `"use strict"`."""
        self._within[self._touch(block)].append((f";{first}".encode(), f";{last}".encode()))

    def replace(self, node: Node, text: str) -> None:
        self._replaced[self._touch(node)] = text.encode() + b"\n" * (node.end_point.row - node.start_point.row)

    def text(self) -> str:
        root = self._root
        whole = self._source[: root.start_byte] + self._render(root) + self._source[root.end_byte :]
        return whole.decode(errors="replace")

    def _touch(self, node: Node) -> int:
        self._touched.add(node.id)
        for outer in ancestors(node):
            if outer.id in self._touched:
                break
            self._touched.add(outer.id)
        return node.id

    def _render(self, node: Node) -> bytes:
        if node.id not in self._touched:
            return self._source[node.start_byte : node.end_byte]
        end = _end_of_code(node)
        comment = self._source[end : node.end_byte]
        code = self._replaced[node.id] if node.id in self._replaced else self._children(node).removesuffix(comment)
        for before, after in reversed(self._around[node.id]):
            code = before + code + after
        return code + comment

    def _children(self, node: Node) -> bytes:
        within = self._within[node.id]
        opener = _opener(node) if within else None
        pieces, position = [], node.start_byte
        for child in node.children:
            pieces.append(self._source[position : child.start_byte])
            if child.type == "}":
                pieces += [last for _, last in reversed(within)]
            pieces.append(self._render(child))
            if child == opener:
                comment = self._source[_end_of_code(child) : child.end_byte]
                pieces[-1:] = [pieces[-1].removesuffix(comment), *(first for first, _ in within), comment]
            position = child.end_byte
        return b"".join(pieces) + self._source[position : node.end_byte]


def _opener(block: Node) -> Node:
    opener = block.children[0]
    for statement in parts(block):
        if not is_directive(statement):
            break
        opener = statement
    return opener


def _end_of_code(node: Node) -> int:
    """Where a semicolon is left out, the grammar counts a comment after a statement as part of it."""
    while code := [child for child in node.children if child.type != "comment" and child.end_byte > child.start_byte]:
        node = code[-1]
    return node.end_byte
