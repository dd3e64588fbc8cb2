"""What a statement does whatever the code gives. The knock-out must still do that when it abandons the statement."""

import re

from tree_sitter import Node

from sandbox.languages.go.failures import Failures
from sandbox.languages.go.scopes import Scopes, uses
from sandbox.languages.go.steps import header
from sandbox.languages.go.syntax import CLAUSES, FUNCTIONS, HOOKS, field, part, parts, statements, text, walk

_LIBRARY_FAILS = re.compile(r".*/(assert|require)\.Fail\w*")
_CALLING = ("expression_statement", "defer_statement", "go_statement")
_JUMPS = ("return_statement", "break_statement", "continue_statement")
# Functions that each call the next twice would give no end of them.
_MOST_EFFECTS = 100


class Effects:
    def __init__(self, scopes: Scopes, failures: Failures) -> None:
        self._scopes, self._failures = scopes, failures
        self._known: dict[Node, list[str]] = {}

    def of(self, statement: Node) -> list[str]:
        """As statements of Go. A function of the probe's that it names or holds is taken to be called."""
        named = (node for each in header(statement) for node in walk(each, skip=("func_literal",)))
        called = (field(function, "body") for function in map(self._scopes.function, named) if function)
        effects = [effect for body in called for effect in self._of_block(body)]
        first, *others = [self._of_block(branch) for branch in self._branches(statement)] or [[]]
        effects += [effect for effect in first if all(effect in other for other in others)]
        return effects + self._of_call(parts(statement)[0]) if statement.type in _CALLING else effects

    def _of_block(self, holder: Node | None) -> list[str]:
        if holder is None or holder.type == "if_statement":
            return self.of(holder) if holder else []
        if holder not in self._known:
            self._known[holder] = []  # A function may call itself.
            self._known[holder] = [effect for each in _certain(holder) for effect in self.of(each)][:_MOST_EFFECTS]
        return self._known[holder]

    def _branches(self, statement: Node) -> list[Node | None]:
        """One of these is entered, and None does nothing."""
        if statement.type == "if_statement":
            return [field(statement, "consequence"), field(statement, "alternative")]
        if statement.type == "for_statement":
            return [field(statement, "body")] if self._has_rows(parts(statement)[0]) else []
        clauses = [each for each in parts(statement) if each.type in CLAUSES]
        if statement.type == "select_statement" or any(each.type == "default_case" for each in clauses):
            return [*clauses]
        return [statement] if statement.type == "block" else []

    def _has_rows(self, clause: Node) -> bool:
        table = self._scopes.value(part(clause, "right")) if clause.type == "range_clause" else None
        return bool(table and table.type == "composite_literal" and parts(field(table, "body")))

    def _of_call(self, call: Node) -> list[str]:
        if call.type != "call_expression":
            return []
        function, arguments = part(call, "function"), part(call, "arguments")
        name, is_constant = self._scopes.qualified(function), not any(uses(arguments))
        if self._failures.is_method(self._scopes.value(function)) or _LIBRARY_FAILS.fullmatch(name):
            return [f"{HOOKS}.Fail()"]
        if name.startswith("log.Fatal"):
            return [f"{HOOKS}.Exit(1)"]
        # Status 0 would end the knock-out as if it had gone well, and it is how that ends anyway.
        exits = name == "os.Exit" and list(map(text, parts(arguments))) != ["0"]
        return [text(call)] if is_constant and (exits or name.startswith("fmt.Print")) else []


def _certain(holder: Node) -> list[Node]:
    """Its own statements, up to the first that may leave it."""
    body = statements(holder)
    leaving = _JUMPS[:1] if holder.parent and holder.parent.type in FUNCTIONS else _JUMPS
    leaves = (any(node.type in leaving for node in walk(each, skip=FUNCTIONS)) for each in body)
    return body[: next((index for index, may in enumerate(leaves) if may), None)]
