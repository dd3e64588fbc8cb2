"""Writes a second body for each function of the probe, in which the tripwire abandons only the innermost statement.

Each statement becomes a closure for `Frame.Try`, so `return`, `break` and `continue` become the frame's `Flow`. Go
cannot declare a name without its value, so a declaration has the rest of its block twice: with the names, and without.
"""

from dataclasses import dataclass, replace

from tree_sitter import Node

from sandbox.languages.go import channels
from sandbox.languages.go.effects import Effects
from sandbox.languages.go.failures import Failures
from sandbox.languages.go.scopes import Scopes, declared, parameters, uses
from sandbox.languages.go.steps import Step, assigned, header, steps
from sandbox.languages.go.syntax import (
    CLAUSES,
    HOOKS,
    ancestors,
    edited,
    field,
    instead,
    part,
    parts,
    statements,
    text,
    walk,
)

_FRAME, _DONE = f"{HOOKS}Frame", f"{HOOKS}Done"
_BREAKABLE = ("for_statement", "expression_switch_statement", "type_switch_statement", "select_statement")
_MOST_STATEMENTS = 2000


class TooLarge(Exception):
    """Fewer `turns` give less."""


@dataclass(frozen=True)
class Path:
    """What was abandoned on the way to a statement."""

    # How many more times a declaration may be abandoned after one that was not.
    turns: int
    lost: frozenset[Node] = frozenset()
    has_just_lost: bool = False
    # The results of the function that is being written: their names, or None.
    results: tuple[Node | None, ...] = ()


class KnockOut:
    def __init__(self, source: bytes, root: Node, scopes: Scopes, failures: Failures) -> None:
        self._source, self._scopes, self._failures, self._written = source, scopes, failures, 0
        self._effects = Effects(scopes, failures)
        self._variables = {scopes.origin(name) for node in walk(root) for name in assigned(node)} - {None}

    def body(self, function: Node, path: Path) -> str:
        names, opening = list[Node | None](), list[str]()
        result = field(function, "result")
        for each in parameters(result) if result and result.type == "parameter_list" else filter(None, [result]):
            is_listed = each.type == "parameter_declaration"
            listed: list[Node | None] = [*each.children_by_field_name("name")] if is_listed else []
            for name in listed or [None]:
                names.append(name if text(name) != "_" else None)
                place = f"&{text(name)}" if names[-1] else f"new({text(field(each, 'type') if is_listed else each)})"
                opening.append(f"{HOOKS}{len(names)} := {place}")
        block = self._block(field(function, "body"), replace(path, results=tuple(names)))
        run = f"{HOOKS}.Run({str(bool(names)).lower()}, func({_FRAME} *{HOOKS}.Frame) {{\n{block}\n}})"
        return "\n".join([*opening, run, f"return {_results(len(names))}"])

    def _block(self, holder: Node | None, path: Path) -> str:
        return self._sequence([step for each in statements(holder) for step in steps(each)], path)

    def _sequence(self, pending: list[Step], path: Path) -> str:
        written = []
        for index, step in enumerate(pending):
            self._written += 1
            if self._written > _MOST_STATEMENTS:
                raise TooLarge
            if self._lost(step.needs(), path):
                written.append(f"if {_FRAME}.Skip() {{{self._abandoned(step, path)}}}")
                path = replace(path, lost=path.lost | set(step.declares))
            elif step.node.type == "fallthrough_statement":
                continue
            elif not step.declares:
                attempt = f"{_FRAME}.Try(func() {{\n{self._needs(step)}{self._statement(step, path)}\n}})"
                written.append(f"if {attempt} {{{self._abandoned(step, path)}}}")
            else:
                return "\n".join([*written, self._declaration(step, pending[index + 1 :], path)])
        return "\n".join(written)

    def _declaration(self, step: Step, rest: list[Step], path: Path) -> str:
        needs, turns = self._needs(step), path.turns - (not path.has_just_lost)
        may_trip = needs or any(map(self._may_run_code, step.values()))
        opening = f"{needs}{self._simple(step, path)}\n{_used(step.declares)}{_DONE}()"
        kept = self._sequence(rest, replace(path, has_just_lost=path.has_just_lost and not may_trip))
        other = "nil"
        if may_trip and turns >= 0:
            without = Path(turns, path.lost | set(step.declares), True, path.results)
            other = f"func() {{{self._abandoned(step, path)}\n{self._sequence(rest, without)}\n}}"
        return f"{_FRAME}.Declare(func({_DONE} func()) {{\n{opening}\n{kept}\n}}, {other})"

    def _may_run_code(self, node: Node) -> bool:
        """Beyond the standard library on constants. If that fails after all, the control proves nothing."""
        calls = (each for each in walk(node, skip=("func_literal",)) if each.type == "call_expression")
        return any(self._scopes.origin(name) for name in uses(node)) or any(
            not (name := self._scopes.qualified(part(call, "function")))
            or name == "recover"
            or any(each.type == "func_literal" for each in walk(call))
            for call in calls
        )

    def _needs(self, step: Step) -> str:
        names = step.needs()
        origins = {self._scopes.origin(name) for name in names} & self._variables
        # A variable that the statement's own header declares does not exist before it.
        outer = (each for each in origins if each and not set(ancestors(each)) & set(step.nodes()))
        variables = ", ".join(sorted(f"&{text(each)}" for each in outer))
        imports = f"{HOOKS}.NeedImports()\n" if any(map(self._scopes.is_foreign, names)) else ""
        return imports + (f"{HOOKS}.Need({variables})\n" if variables else "")

    def _lost(self, names: list[Node], path: Path) -> bool:
        return any(self._scopes.origin(name) in path.lost for name in names)

    def _abandoned(self, step: Step, path: Path) -> str:
        unsent = [] if self._lost(parts(step.node)[:1], path) else channels.unsent(step.node)
        return "; ".join([*self._each("Lose", step.assigns, path), *self._effects.of(step.node), *unsent])

    def _each(self, hook: str, names: list[Node], path: Path) -> list[str]:
        own = (name for name in names if (origin := self._scopes.origin(name)) and origin not in path.lost)
        return [f"{HOOKS}.{hook}(&{text(name)})" for name in own]

    def _statement(self, step: Step, path: Path) -> str:
        node = step.node
        if not step.is_opened and (first := field(node, "initializer")):
            return self._sequence([*steps(first), replace(step, is_opened=True)], path)
        match node.type:
            case "block":
                return self._block(node, path)
            case "if_statement":
                other = field(node, "alternative")
                tail = f" else {{\n{self._sequence(steps(other), path)}\n}}" if other else ""
                test, block = self._text(part(node, "condition"), path), self._block(field(node, "consequence"), path)
                return f"if {test} {{\n{block}\n}}{tail}"
            case "return_statement":
                values = "".join(self._text(each, path) for each in parts(node))
                needs = "; ".join(self._each("Need", list(filter(None, path.results)), path))
                return f"{f'{_results(len(path.results))} = {values}' if values else needs}\n{_FRAME}.Return()"
            case "break_statement" | "continue_statement":
                return f"{_FRAME}.Flow = {_flow(node)}"
            case "goto_statement":
                return f"{HOOKS}.GiveUp()"
            case "defer_statement":
                return f"{_FRAME}.Defer(func({_DONE} func()) {{\n{self._text(node, path)}\n{_DONE}()\n}})"
        if self._lost(step.assigns, path):
            # A name that was never declared cannot take a new value, so what follows cannot be tried.
            calls = (self._text(each, path) for each in step.values() if each.type == "call_expression")
            blanks = "_" if step.pair or len(step.values()) > 1 else ", ".join("_" * len(parts(field(node, "left"))))
            return "".join(f"{blanks} = {call}\n" for call in calls) + f"{HOOKS}.GiveUp()"
        if node.type in _BREAKABLE:
            return f"{self._breakable(node, path)}\n{_FRAME}.Land({2 * node.end_byte})"
        return "\n".join([self._simple(step, path), *self._each("Keep", step.assigns, path)])

    def _breakable(self, node: Node, path: Path) -> str:
        if node.type == "for_statement":
            used, block = _used(declared(parts(node)[0])), self._block(field(node, "body"), path)
            # Such a loop may be waiting for a statement that is abandoned every time.
            is_open = parts(node)[0].type != "range_clause" and not field(parts(node)[0], "update")
            leaves = f"{_FRAME}.Land({2 * node.end_byte + 1})" + f" || {_FRAME}.IsSpent()" * is_open
            head = "".join(self._text(each, path) for each in header(node))
            return f"for {head} {{\n{used}{block}\nif {leaves} {{ break }}\n}}"
        alias = parts(field(node, "alias"))
        clauses = "".join(self._clause(each, alias, path) for each in parts(node) if each.type in CLAUSES)
        value = self._text(found, path) if (found := field(node, "value")) else ""
        if node.type == "type_switch_statement":
            value = f"{text(alias[0]) + ' := ' if alias else ''}{value}.(type)"
        return (
            f"{'select' if node.type == 'select_statement' else 'switch'} {value} {{\n{clauses}{channels.cases(node)}}}"
        )

    def _clause(self, clause: Node, alias: list[Node], path: Path) -> str:
        tests = ", ".join(self._text(each, path) for each in parts(clause) if each.type != "statement_list")
        used = _used([*alias, *declared(field(clause, "communication"))])
        falls = any(each.type == "fallthrough_statement" for each in statements(clause))
        ending = f"if {_FRAME}.Flow != 0 {{ break }}\nfallthrough\n" * falls
        return f"{f'case {tests}' if tests else 'default'}:\n{used}{self._block(clause, path)}\n{ending}"

    def _simple(self, step: Step, path: Path) -> str:
        return step.operator.join(self._text(node, path) for node in step.pair or [step.node])

    def _text(self, node: Node, path: Path) -> str:
        edits = []
        for each in walk(node, skip=("func_literal",)):
            if each.type == "func_literal":
                edits.append(instead(part(each, "body"), f"{{\n{self.body(each, path)}\n}}"))
            elif self._failures.is_method(each):
                edits.append(instead(part(each, "operand"), self._failures.watched(each)))
            elif self._scopes.qualified(each) == "recover":
                edits.append(instead(each, f"{HOOKS}.Recover"))
            elif self._scopes.qualified(each) == "runtime.NumGoroutine":
                edits.append(instead(each, f"{HOOKS}.NumGoroutine"))
            else:
                edits += channels.awaited(each)
        return edited(self._source, edits, node.start_byte, node.end_byte)


def _results(count: int) -> str:
    return ", ".join(f"*{HOOKS}{number + 1}" for number in range(count))


def _used(names: list[Node]) -> str:
    """The statements that used these variables may be left out, and Go refuses one that is never used."""
    variables = (name for name in names if name.type == "identifier" and text(name) != "_")
    return "".join(f"_ = {text(name)}\n" for name in variables if name.parent and name.parent.type != "const_spec")


def _flow(jump: Node) -> int:
    """A statement is known by its end: twice that for `break`, and one more for `continue`."""
    label, goes_on = "".join(map(text, parts(jump))), jump.type == "continue_statement"
    for outer in ancestors(jump):
        is_meant = text(field(outer.parent or outer, "label")) == label or not label
        if is_meant and outer.type in _BREAKABLE[: 1 if goes_on else None]:
            return 2 * outer.end_byte + goes_on
    return 0
