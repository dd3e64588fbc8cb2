"""Rewrites the cited file so that it tells the harness when a cited line runs, and does nothing else differently."""

import re

from tree_sitter import Node

from sandbox.languages.javascript import syntax
from sandbox.languages.javascript.positions import defines_function, is_erased, is_evaluated
from sandbox.languages.javascript.rewrite import Rewrite
from sandbox.languages.javascript.syntax import CITED, ancestors, bare, field, kind, parts, text

_REACH = f"{CITED}.reach()"
# These have a value that is worked out when they are reached.
_HOLDERS = {"pair", "variable_declarator", "field_definition", "public_field_definition"}
_CLAUSES = {"else_clause", "catch_clause", "finally_clause", "class_static_block"}


class Marks:
    def __init__(self, source: bytes, root: Node, lines: tuple[int, int], *, knock_out: bool) -> None:
        self.rewrite, self._knock_out = Rewrite(source, root), knock_out
        self._first, self._last = lines[0] - 1, lines[1] - 1
        self._marked: set[int] = set()
        # Cited lines that hold parameters. These can throw before the function's body is entered.
        self.parameter_lines: list[int] = []
        # How V8 would have named the object that `after` stands in for, in "... is not a function".
        self.callee = ""
        self._visit(root)
        if not self._marked:
            self._mark_what_holds_the_lines(root)
        self._note_throws(source, root)

    def __bool__(self) -> bool:
        return bool(self._marked)

    def _overlaps(self, node: Node) -> bool:
        return node.start_point.row <= self._last and node.end_point.row >= self._first

    def _starts(self, node: Node | None) -> bool:
        return node is not None and self._first <= node.start_point.row <= self._last

    def _visit(self, node: Node) -> None:
        if not self._overlaps(node) or is_erased(node) or node.type == "decorator":
            return
        if node.type in syntax.FUNCTIONS and self._cites_header(node):
            self._enter(node)
        elif not (self._starts(node) and self._mark_start(node)):
            for child in parts(node):
                self._visit(child)
            if node.type == "member_expression" and self._starts(field(node, "property")) and not self._starts(node):
                self._mark_link(node)

    def _cites_header(self, function: Node) -> bool:
        start = next(child for child in function.children if child.type not in ("decorator", "comment"))
        body = field(function, "body") or function
        end = body if body.type == "statement_block" else body.prev_sibling or body
        return start.start_point.row <= self._last and end.start_point.row >= self._first

    def _enter(self, function: Node) -> None:
        listed = field(function, "parameters")
        is_plain = not listed or not re.search(r"[=\[{]", "".join(map(_without_type, parts(listed))))
        if listed and not is_plain:
            self.parameter_lines += range(listed.start_point.row + 1, listed.end_point.row + 2)
            if self._knock_out and not any(child.type == "set" for child in function.children):
                # The tripwire has to come before the patterns. Callers may look at how many parameters there are.
                kept = "".join(f"{CITED}{number}, " for number, _ in enumerate(parts(listed)))
                self.rewrite.around(listed, "(", ")")
                self.rewrite.replace(listed, f"{kept}...{{[{_REACH}]: {CITED}_}}")
        self._mark(field(function, "body") or function)

    def _mark_start(self, node: Node) -> bool:
        """Marks a node that starts on a cited line, unless it is only its parts that run."""
        if node.type == "switch_default":
            self._marked.add(node.id)
            self.rewrite.around(next(child for child in node.children if child.type == ":"), "", f"{_REACH};")
            return True
        if node.type in _CLAUSES:
            return self._mark(parts(node)[-1])
        if defines_function(node) or node.type == "statement_block":
            value = field(node, "value") or field(node, "right")
            if value and bare(value).type in syntax.FUNCTIONS:
                self._enter(bare(value))
                return True
            return False
        if node.type in _HOLDERS and (value := field(node, "value")):
            return self._mark(value)
        return (_stands_alone(node) or is_evaluated(node)) and self._mark(node)

    def _mark(self, node: Node) -> bool:
        if node.id in self._marked:
            return True
        if not _is_understood(node):
            return False
        self._marked.add(node.id)
        if node.type == "statement_block":
            self.rewrite.within(node, f"{_REACH};")
        elif node.type == "shorthand_property_identifier":
            self.rewrite.around(node, f'["{text(node)}"]: ({_REACH}, ', ")")
        elif not syntax.is_statement(node):
            opening, closing = ("{(", ")}") if kind(node.parent) == "jsx_element" else ("(", ")")
            self.rewrite.around(node, f"{opening}{_REACH}, ", closing)
        elif kind(node.parent) in (*syntax.BLOCKS, "ERROR"):
            self.rewrite.around(node, f";{_REACH};")
        else:
            self.rewrite.around(node, f"{{{_REACH};", "}")
        return True

    def _mark_link(self, member: Node) -> None:
        """`.name` on a later line of a chain is reached once everything before it has a value."""
        owner, name = parts(member)[0], parts(member)[-1]
        if not _is_understood(member) or any(inner.id in self._marked for inner in _chain(owner)):
            return
        if owner.type in ("identifier", "this", "super"):
            self._mark_enclosing(member)
            return
        self._marked.add(owner.id)
        if not syntax.is_optional_chain(owner):
            self.callee = self.callee or _as_v8_names(owner)
            self.rewrite.around(owner, f"{CITED}.after(", ")")
        elif name.type == "property_identifier":
            for dot in (child for child in member.children if child.type == "."):
                self.rewrite.replace(dot, "")
            self.rewrite.replace(name, f'[({_REACH}, "{text(name)}")]')

    def _mark_what_holds_the_lines(self, root: Node) -> None:
        """A closing bracket, the inside of a string, a decorator or a `class` line runs with what it is part of."""
        pending = [root]
        while pending and not self._marked:
            node = pending.pop()
            if not self._overlaps(node) or is_erased(node):
                continue
            pending += reversed(node.children)
            is_brace = node.type in "{}" and kind(node.parent) in ("statement_block", "class_body", "switch_body")
            if not node.children and text(node).strip() and not is_brace and node.type not in ";,":
                self._mark_enclosing(node)

    def _mark_enclosing(self, node: Node) -> None:
        for outer in (node, *ancestors(node)):
            if outer.type == "ERROR":
                return
            if _stands_alone(outer) or (is_evaluated(outer) and bare(outer).type not in syntax.CLASSES):
                is_function = bare(outer).type in syntax.FUNCTIONS
                self._enter(bare(outer)) if is_function else self._mark(outer)
                return

    def _note_throws(self, source: bytes, root: Node) -> None:
        """A thrown string or plain object has no stack to say where it came from."""
        for found in re.finditer(rb"\bthrow\b(?! new (Type|Range)?Error\b)", source):
            word = root.descendant_for_byte_range(found.start(), found.start() + len("throw"))
            statement = word.parent if word and word.type == "throw" else None
            if statement and statement.type == "throw_statement" and not statement.has_error:
                line = statement.start_point.row + 1
                self.rewrite.around(parts(statement)[0], f"{CITED}.throws({line}, (", "))")


def _stands_alone(node: Node) -> bool:
    """Whether it is a statement that another may be put before."""
    parent = kind(node.parent)
    if parent == "ERROR":
        return syntax.is_statement(node) and text(node.prev_sibling).endswith((";", "{", "}"))
    is_part = parent in ("export_statement", "labeled_statement") or syntax.is_field(node, "initializer")
    is_part = is_part or (parent == "for_statement" and not syntax.is_field(node, "body"))
    return syntax.is_statement(node) and not is_part


def _is_understood(node: Node) -> bool:
    """Near a parse error, what looks like an expression may be a type, or a part of something else."""
    statement = next(
        (outer for outer in (node, *ancestors(node)) if outer.is_error or syntax.is_statement(outer)), node
    )
    return syntax.is_statement(node) or not statement.has_error


def _chain(node: Node) -> list[Node]:
    links = [node]
    while links[-1].type in (*syntax.MEMBERS, "call_expression"):
        links.append(parts(links[-1])[0])
    return links


def _without_type(parameter: Node) -> str:
    return text(parameter).replace(text(field(parameter, "type")), "")


def _as_v8_names(node: Node) -> str:
    steps = {"call_expression": "(...)", "member_expression": ".{}", "subscript_expression": "[...]"}
    links = reversed(_chain(node))
    return "".join(steps.get(link.type, "").format(syntax.property_name(link)) or text(link)[:80] for link in links)
