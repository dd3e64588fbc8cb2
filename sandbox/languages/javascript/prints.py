"""Finds the constants that a probe prints under no condition.

Such a print in a callback is `f(); console.log(7)` in other words, but the knock-out never calls that callback. So the
harness makes up, at the end of the knock-out, for each one that had no turn.
"""

from tree_sitter import Node

from sandbox.languages.javascript import syntax
from sandbox.languages.javascript.constants import Constants
from sandbox.languages.javascript.rewrite import Rewrite
from sandbox.languages.javascript.syntax import PROBE, arguments, field, text

_PRINTERS = {"console.log", "console.info", "console.debug", "process.stdout.write"}
_CONDITIONS = {"if_statement", "ternary_expression", "switch_statement", "catch_clause"}


class ConstantPrints:
    def __init__(self, root: Node) -> None:
        constants = Constants(root)
        self._calls: list[Node] = []
        # Each as a program of its own.
        self.programs: list[str] = []
        for call in syntax.walk(root):
            if (printer := text(field(call, "function"))) in _PRINTERS and not _is_conditional(call):
                spelled = [constants.spelled_out(argument) or "" for argument in arguments(call)]
                if spelled and all(spelled):
                    self._calls.append(call)
                    self.programs.append(f"{printer}({', '.join(spelled)})")

    def watch(self, rewrite: Rewrite) -> None:
        for number, call in enumerate(self._calls):
            rewrite.around(call, f"{PROBE}.printed({number}, ", ")")


def _is_conditional(call: Node) -> bool:
    for outer in syntax.ancestors(call):
        if outer.type in syntax.FUNCTIONS:
            return _handles_errors(outer)
        if outer.type in _CONDITIONS or text(field(outer, "operator")) in ("&&", "||", "??"):
            return True
    return False


def _handles_errors(function: Node) -> bool:
    call = function.parent.parent if function.parent else None
    given = arguments(call)
    if given[-1:] != [function]:
        return False
    return syntax.takes_rejection(call) or (len(given) == 2 and text(given[0])[1:-1] == "error")
