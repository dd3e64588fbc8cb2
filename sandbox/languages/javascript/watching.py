"""Rewrites the probe so that the harness sees what it changes, throws and catches, and when it loops."""

import json

from tree_sitter import Node

from sandbox.languages.javascript import syntax
from sandbox.languages.javascript.conduct import SETTERS
from sandbox.languages.javascript.imports import is_load
from sandbox.languages.javascript.positions import is_assigned, is_read
from sandbox.languages.javascript.rewrite import Rewrite
from sandbox.languages.javascript.syntax import PROBE, arguments, bare, field, kind, last_name, parts, text

ERROR = f"{PROBE}_error"
_MUTATORS = {
    *("push", "pop", "shift", "unshift", "splice", "sort", "reverse", "fill", "copyWithin"),
    *("set", "add", "delete", "clear"),
}
_CLEAN_UPS = {
    *("rm", "rmSync", "unlink", "unlinkSync", "rmdir", "rmdirSync", "mkdir", "mkdirSync"),
    *("close", "closeSync", "destroy", "kill", "end"),
}
_REFLECTORS = ("Object", "Reflect")


class Watching:
    def __init__(self, rewrite: Rewrite, root: Node, declared: set[str], checked: set[str]) -> None:
        """Each read of a `checked` name goes through the harness, which holds imports and abandoned values."""
        self._rewrite, self._declared, self._checked = rewrite, declared, checked
        self._nodes = list(syntax.walk(root))
        self._results: set[str] = set()

    def frame_functions(self) -> None:
        for node in self._nodes:
            if node.type in syntax.FUNCTIONS:
                self._frame(node)

    def watch_deeds(self) -> None:
        for node in self._nodes:
            if node.type == "variable_declarator" and self._is_result(field(node, "value")):
                self._results.update(syntax.names(node))
            if visit := getattr(self, f"_on_{'member' if node.type in syntax.MEMBERS else node.type}", None):
                visit(node)

    def _through(self, node: Node, hook: str, *constants: object) -> None:
        rest = "".join(f", {json.dumps(constant)}" for constant in constants)
        start = node
        while start.parent and start.parent.type in syntax.MEMBERS and syntax.is_field(start, "object"):
            start = start.parent
        # `new hook(A)()` would construct the hook.
        opening, closing = "()" if syntax.is_field(start, "constructor") else ("", "")
        self._rewrite.around(node, f"{opening}{PROBE}.{hook}((", f"){rest}){closing}")

    def _is_result(self, node: Node | None) -> bool:
        """Whether the value came from a call. The probe may change that, even if the module holds it too."""
        while node and (node := bare(node)).type in (*syntax.MEMBERS, "await_expression"):
            node = parts(node)[0]
        if node and node.type in ("call_expression", "new_expression"):
            return not is_load(node) and not text(node).startswith((*_REFLECTORS, "createRequire"))
        return text(node) in self._results

    def _on_identifier(self, node: Node) -> None:
        if text(node) in self._checked and is_read(node):
            self._through(node, "need")

    def _on_assignment_expression(self, node: Node) -> None:
        for name in set(syntax.names(field(node, "left"))) - self._declared:
            self._through(parts(node)[-1], "assigningGlobal", name)

    _on_augmented_assignment_expression = _on_assignment_expression

    def _on_shorthand_property_identifier(self, node: Node) -> None:
        if text(node) in self._checked:
            self._rewrite.replace(node, f'["{text(node)}"]: {PROBE}.need({text(node)})')

    def _on_member(self, node: Node) -> None:
        owner, name = parts(node)[0], syntax.property_name(node)
        if owner.type == "super":
            return
        label, is_result = text(owner)[:80], self._is_result(owner)
        if is_assigned(node):
            self._through(owner, "assigning", name, label, is_result)
            if text(node) == "process.exitCode" and node.parent:
                self._note_status(parts(node.parent)[-1])
        elif label in _REFLECTORS and name in SETTERS:
            first = next(iter(arguments(node.parent)), None)
            self._through(node, "setter", text(first)[:80], self._is_result(first))
        elif name in _MUTATORS and syntax.is_field(node, "function") and not is_result:
            self._through(owner, "mutating", label)

    def _on_call_expression(self, node: Node) -> None:
        callee, given = field(node, "function"), arguments(node)
        if text(callee) == "require":
            self._through(node, "imported")
        elif not given or any(argument.type == "spread_element" for argument in given):
            return
        elif last_name(callee) in ("call", "apply") and last_name(field(callee, "object")) in _MUTATORS:
            self._through(given[0], "mutating", text(given[0])[:80])
        elif last_name(callee) == "exit":
            self._note_status(given[0])
        elif text(callee) == "Promise.reject" and not _is_handed_on(given[0]):
            self._through(given[0], "own")
        elif syntax.takes_rejection(node) and not _is_chore(parts(callee)[0]):
            self._through(given[-1], "handler", _does_nothing(field(given[-1], "body")))

    def _note_status(self, status: Node) -> None:
        if bare(status).type != "number":
            self._through(status, "computedStatus")

    def _on_new_expression(self, node: Node) -> None:
        if last_name(field(node, "constructor")).endswith(("Error", "Exception")):
            self._through(node, "own")

    def _on_throw_statement(self, node: Node) -> None:
        self._through(parts(node)[0], "thrown", _is_handed_on(parts(node)[0]))

    def _on_catch_clause(self, node: Node) -> None:
        body, caught = parts(node)[-1], field(node, "parameter")
        if all(map(_is_chore, parts(field(node.parent, "body")))):
            return
        name = text(caught) if kind(caught) == "identifier" else ERROR
        if caught is None:
            self._rewrite.around(body, f"({ERROR})")
        elif name == ERROR:
            self._rewrite.replace(caught, ERROR)
            self._rewrite.around(body, f"{{ let {' '.join(text(caught).split())} = {ERROR};", "}")
        self._rewrite.within(body, f"{PROBE}.caught({name}, {json.dumps(_does_nothing(body))});")

    def _frame(self, node: Node) -> None:
        body = field(node, "body") or node
        entry = f"{PROBE}.enter({''.join(syntax.names(syntax.parameters(node))[:1])});"
        leaving = f"}} catch ({ERROR}) {{ throw {PROBE}.escaping({ERROR}); }}"
        if body.type != "statement_block":
            self._rewrite.around(body, f"{{ {entry} try {{ return (", f"); {leaving} }}")
        elif syntax.is_constructor(node):
            self._rewrite.within(body, entry)
        else:
            self._rewrite.within(body, f"{entry} try {{", leaving)

    def _on_while_statement(self, node: Node) -> None:
        self._each_turn(node, "looping")

    _on_do_statement = _on_for_statement = _on_while_statement

    def _on_for_in_statement(self, node: Node) -> None:
        # An endless generator of the repository is the repository's loop, but a long array is the probe's.
        self._through(field(node, "right") or node, "iterating")
        self._each_turn(node, "stepping")

    def _each_turn(self, loop: Node, hook: str) -> None:
        self._rewrite.around(field(loop, "body") or loop, f"{{ {PROBE}.{hook}();", "}")


def _is_handed_on(value: Node) -> bool:
    """`catch (error) { throw error }` and `(error) => { throw error }` pass on what came from elsewhere."""
    takers = (outer for outer in syntax.ancestors(value) if outer.type in (*syntax.FUNCTIONS, "catch_clause"))
    return any(text(bare(value)) in syntax.names(syntax.parameters(taker)) for taker in takers)


def _does_nothing(body: Node | None) -> bool:
    if body and body.type == "statement_block":
        return all(step.type in ("continue_statement", "break_statement") for step in parts(body))
    return text(body) in ("undefined", "null")


def _is_chore(node: Node) -> bool:
    """Cleaning up: whether it works says nothing about the cited code."""
    while node.type in ("expression_statement", "await_expression"):
        node = parts(node)[0]
    return node.type == "call_expression" and last_name(field(node, "function")) in _CLEAN_UPS
