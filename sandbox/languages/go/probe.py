"""The probe as it is compiled: watched, and with the knock-out's bodies beside its own."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from sandbox.fault import Fault
from sandbox.languages.go import syntax
from sandbox.languages.go.conduct import objection
from sandbox.languages.go.failures import Failures
from sandbox.languages.go.knock_out import KnockOut, Path, TooLarge
from sandbox.languages.go.repair import repaired
from sandbox.languages.go.scopes import Scopes, is_standard, parameters
from sandbox.languages.go.syntax import FUNCTIONS, HOOKS, Edit, after, before, field, instead, on_entry, part, text
from sandbox.probe import Probe, Script, Test

_TURNS = (8, 2, 1, 0)
_TEST = re.compile(r"Test(?!Main$)(?![a-z])\w*")
_EXITS_WELL = re.compile(rb"\.Exit\(\s*0\s*\)")


def program(probe: Probe, cited_package: str) -> dict[str, object]:
    assert isinstance(probe.form, Script | Test)
    is_test = isinstance(probe.form, Test)
    source = repaired(next(iter(vars(probe.form).values())), cited_package, is_test=is_test)
    rewriting = _Rewriting(source, joins_main=not is_test and cited_package == "main")
    root, scopes = rewriting.root, rewriting.scopes
    package, tests = syntax.package_name(root), [text(field(each, "name")) for each in rewriting.tests]
    if is_test and not tests and not root.has_error:
        raise Fault("no_test_ran", "The probe has no test; give a `func TestName(t *testing.T)`.")
    joins = is_test or cited_package == "main"
    return {
        "plain": syntax.edited(source, rewriting.entry()),
        # For what does not parse, the compiler has the better words.
        "watched": None if root.has_error else rewriting.watched(),
        "package": package,
        "joins": joins,
        "tests": tests if is_test else [],
        "imports": [path for path in scopes.imports.values() if not is_standard(path)],
        "types": [text(field(node, "name")) for node in syntax.walk(root) if node.type == "type_spec"],
        "hands_on_test": rewriting.failures.is_handed_on(),
        "has_literal_exit": bool(_EXITS_WELL.search(source)),
        "objection": objection(root, scopes, in_package=joins and not package.endswith("_test")),
    }


class _Rewriting:
    def __init__(self, source: bytes, *, joins_main: bool) -> None:
        self._source, self._joins_main, self.root = source, joins_main, syntax.parse(source)
        self.scopes = Scopes(self.root)
        self.failures = Failures(self.root, self.scopes)
        named = [node for node in self.root.children if node.type == "function_declaration" and field(node, "body")]
        self.tests = [node for node in named if _TEST.fullmatch(text(field(node, "name")))]
        self._main = next((node for node in named if text(field(node, "name")) == "main"), None)

    def entry(self) -> list[Edit]:
        clause = syntax.package_clause(self.root) or self.root
        return [after(clause, syntax.IMPORT_HOOKS), after(self.root, f"\nvar _ = {HOOKS}.Exit\n"), *self._joining()]

    def _joining(self) -> list[Edit]:
        """Beside the repository's `main`, the script's is the package's last `init`, and ends the program."""
        if not self._joins_main:
            return []
        start = after(self.root, f"\nfunc init() {{ {HOOKS}Main(); {HOOKS}.Exit(0) }}\n")
        return [instead(part(self._main, "name"), f"{HOOKS}Main"), start] if self._main else [start]

    def watched(self) -> str:
        edits = [edit for node in syntax.walk(self.root) for edit in self._at(node)]
        for turns in _TURNS:
            try:
                return syntax.edited(self._source, [*edits, *self._second_bodies(turns), *self.entry()])
            except TooLarge:
                continue
        raise Fault("probe_syntax", "The probe has too many statements to be watched; make it a few plain calls.")

    def _at(self, node: Node) -> Iterator[Edit]:
        if node in self.tests:
            names = [field(each, "name") for each in parameters(field(node, "parameters"))]
            yield from (on_entry(part(node, "body"), f" {HOOKS}.Test({text(t)});") for t in names if text(t).strip("_"))
        if node == self._main:
            yield on_entry(part(node, "body"), f" {HOOKS}.Start(); defer {HOOKS}.End();")
        if node.type in FUNCTIONS and (body := field(node, "body")):
            yield on_entry(body, f" defer {HOOKS}.Leave();")
        elif node.type == "for_statement":
            yield on_entry(part(node, "body"), f" {HOOKS}.Turn();")
        elif node.type in ("goto_statement", "go_statement"):
            yield before(node, f"{HOOKS}.Turn(); ")
        elif self.failures.is_method(node):
            yield instead(part(node, "operand"), self.failures.watched(node))
        elif self._recovers(node):
            yield instead(node, f"{HOOKS}.Recovered(recover())")

    def _recovers(self, node: Node) -> bool:
        is_call = node.type == "call_expression" and self.scopes.qualified(part(node, "function")) == "recover"
        return is_call and (node.parent or node).type != "defer_statement"

    def _second_bodies(self, turns: int) -> Iterator[Edit]:
        knock_out = KnockOut(self._source, self.root, self.scopes, self.failures)
        for node in syntax.walk(self.root, skip=FUNCTIONS):
            if node.type in FUNCTIONS and (body := field(node, "body")):
                resume = f"/*line :{syntax.line(body)}:{body.start_point[1] + 2}*/"
                yield on_entry(body, f" if {HOOKS}.KnockedOut {{\n{knock_out.body(node, Path(turns))}\n}};{resume}")
