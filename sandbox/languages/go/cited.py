"""Marks the cited lines. A mark notes that it was reached, and in the knock-out it is the tripwire."""

from tree_sitter import Node

from sandbox.languages.go import syntax
from sandbox.languages.go.syntax import CLAUSES, FUNCTIONS, HOOKS, Edit, after, before, field, line, on_entry, part

_MARK = f" {HOOKS}.Reach(); "
# A comparison is an untyped truth value, so it fits beside a condition of any named type.
_TEST = f"{HOOKS}.Reached() == true && ("
_LOOPS = ("for_statement", "expression_switch_statement", "type_switch_statement", "select_statement")
_INERT = ("const_declaration", "type_declaration", "comment", "ERROR")


class Marks:
    def __init__(self, root: Node, lines: tuple[int, int]) -> None:
        self._root, (self._first, self._last) = root, lines
        self._marks: dict[tuple[str, int], list[Edit]] = {}
        # Lines of a long statement that are done with before its cited part: after a panic there, that part never ran.
        self.earlier_lines: set[int] = set()
        # tree-sitter finds a parent by searching from the root, which is slow in a long table.
        self._parents: dict[Node, Node] = {}
        self._climbed: set[Node] = set()
        pending = [root]
        while pending:
            node = pending.pop()
            if node.type in _INERT or line(node) > self._last or syntax.last_line(node) < self._first:
                continue
            pending += reversed(node.children)
            self._parents.update(dict.fromkeys(node.children, node))
            if not node.children and (node.is_named or node.type.isalpha()):
                self._mark(node)

    def edits(self) -> list[Edit]:
        edits = [edit for mark in self._marks.values() for edit in mark]
        clause = syntax.package_clause(self._root)
        return [after(clause, syntax.IMPORT_HOOKS), *edits] if edits and clause else []

    def _mark(self, word: Node) -> None:
        """At the innermost place around the word that can hold a mark."""
        if word.type == "else":
            return self._else(part(self._parents[word], "alternative"))
        node, calls = word, set[int]()
        while node not in self._climbed and (parent := self._parents.get(node)):
            self._climbed.add(node)
            if parent.type == "argument_list":
                calls.add(line(parent))
            if parent.type in FUNCTIONS:
                body = field(parent, "body")
                return self._add("entry", body, on_entry(body, _MARK)) if body else None
            if self._is_optional(node, parent):
                return self._add("test", node, before(node, _TEST), after(node, ")"))
            if parent.type in CLAUSES:
                return self._clause(parent)
            if parent.type == "if_statement" and node == field(parent, "alternative"):
                return self._else(node)
            if parent.type == "statement_list" or (parent.type == "labeled_statement" and node.type not in _LOOPS):
                return self._statement(node, calls)
            if parent.type == "source_file" and node.type == "var_declaration":
                return self._initialiser(node)
            node = parent
        return None

    def _is_optional(self, node: Node, parent: Node) -> bool:
        is_later = parent.type == "binary_expression" and line(parent) < self._first and node == field(parent, "right")
        return is_later and syntax.text(field(parent, "operator")) in ("&&", "||")

    def _statement(self, node: Node, calls: set[int]) -> None:
        if node.type != "label_name" and not self._only_defines(node):
            self.earlier_lines |= set(range(line(node), self._first)) - calls
            self._add("start", node, before(node, _MARK))

    def _else(self, branch: Node) -> None:
        if branch.type == "block":
            self._add("entry", branch, on_entry(branch, _MARK))
        else:
            self._add("else", branch, before(branch, "{" + _MARK), after(branch, "}"))

    def _clause(self, clause: Node) -> None:
        switch, tests = self._parents[clause], syntax.parts(field(clause, "value"))
        if tests and not field(switch, "value"):
            self._add("test", tests[0], before(tests[0], _TEST), after(tests[0], ")"))
        elif clause.type == "communication_case":
            # A `select` waits on all of its channels at once.
            self._mark(switch)
        else:
            self._add("entry", clause, on_entry(clause, _MARK))

    def _initialiser(self, declaration: Node) -> None:
        """No statement can stand among the variables, but `init` runs once they all have their values."""
        specs = [node for node in syntax.walk(declaration, skip=FUNCTIONS) if node.type == "var_spec"]
        cited = [spec for spec in specs if line(spec) <= self._last and syntax.last_line(spec) >= self._first]
        if any(field(spec, "value") and not self._only_defines(spec) for spec in cited):
            self._add("init", self._root, after(self._root, f"\nfunc init() {{{_MARK}}}\n"))

    def _only_defines(self, node: Node) -> bool:
        """Naming a function runs none of it."""
        node = syntax.parts(node)[0] if node.type == "var_declaration" else node
        values = syntax.parts(field(node, "right") or field(node, "value"))
        return [value.type for value in values] == ["func_literal"]

    def _add(self, kind: str, node: Node, *edits: Edit) -> None:
        self._marks.setdefault((kind, node.id), list(edits))
