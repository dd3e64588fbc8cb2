"""Finds a probe that changes the code under test, or uses something that could."""

import re

from tree_sitter import Node

from sandbox.languages.go.scopes import PREDECLARED, Scopes, declared
from sandbox.languages.go.syntax import field, part, parts, text, walk

# What a program is given from outside, and a probe may therefore set.
_INPUTS = ("os.Args", "os.Stdin", "os.Stdout", "os.Stderr", "flag.CommandLine")
_PACKAGES = re.compile(r"(unsafe|C|plugin)$|.*(monkey|mockey|gostub)")
_INSIDES = re.compile(
    r"runtime/debug\.Set(CrashOutput|MaxStack|MaxThreads|Traceback)|os\.NewFile|reflect\.NewAt"
    r"|(syscall|golang\.org/x/sys/unix)\.((Raw)?Syscall|Dup|Write|Kill|Tgkill|Setrlimit|Mprotect)\w*"
)
_DIRECTIVE = re.compile(r"//line |/\*line |//go:(linkname|debug)")
_MUTATORS = ("delete", "clear", "copy", "maps.Copy", "maps.DeleteFunc")
_PATHS = ("selector_expression", "index_expression", "slice_expression", "unary_expression")


def objection(root: Node, scopes: Scopes, *, in_package: bool) -> str | None:
    """As the end of a sentence."""
    if path := next(filter(_PACKAGES.match, scopes.imports.values()), None):
        return f"imports `{path}`"
    conduct = _Conduct(scopes)
    shadowing = map(conduct.shadows, parts(root) if in_package else ())
    return next(filter(None, (*shadowing, *map(conduct.judge, walk(root)))), None)


class _Conduct:
    def __init__(self, scopes: Scopes) -> None:
        self._scopes = scopes
        # The probe's variables that were given one of a package's, and may share its contents.
        self._aliases: dict[Node, str] = {}

    def shadows(self, declaration: Node) -> str | None:
        if declaration.type == "method_declaration":
            owner = next((node for node in walk(part(declaration, "receiver")) if node.type == "type_identifier"), None)
            return f"adds a method to `{text(owner)}`" if owner and not self._scopes.origin(owner) else None
        names = {text(name) for name in declared(declaration)} & PREDECLARED - {"_"}
        return f"declares `{min(names)}` for the whole package" if names else None

    def judge(self, node: Node) -> str | None:
        if node.type == "comment" and (found := _DIRECTIVE.match(text(node))):
            return f"uses `{found[0].strip()}`"
        if node.type == "identifier" and text(node).startswith("_prooftier"):
            return f"uses `{text(node)}`"
        if node.type == "selector_expression" and _INSIDES.fullmatch(self._scopes.qualified(node)):
            return f"uses `{text(node)}`"
        if node.type in ("assignment_statement", "short_var_declaration", "var_spec"):
            self._note_aliases(node)
        for target in self._assigned(node):
            if (name := self._owner(target)) and not (target.type == "identifier" and self._scopes.origin(target)):
                return f"assigns to `{name}`"
        return next((f"changes `{name}`" for name in map(self._owner, self._changed(node)) if name), None)

    def _assigned(self, node: Node) -> list[Node]:
        if node.type in ("inc_statement", "dec_statement"):
            return parts(node)
        assigns = node.type in ("assignment_statement", "range_clause", "receive_statement") and not declared(node)
        return parts(field(node, "left")) if assigns else []

    def _changed(self, node: Node) -> list[Node]:
        if node.type == "call_expression" and self._scopes.qualified(part(node, "function")) in _MUTATORS:
            return parts(field(node, "arguments"))[:1]
        if node.type == "unary_expression" and text(field(node, "operator")) == "&":
            return [each for each in parts(node) if not self._scopes.origin(each)]
        return []

    def _note_aliases(self, node: Node) -> None:
        names = parts(field(node, "left")) or node.children_by_field_name("name")
        for name, value in zip(names, parts(field(node, "right") or field(node, "value")), strict=False):
            if (origin := self._scopes.origin(name)) and (owner := self._owner(value)):
                self._aliases[origin] = owner

    def _owner(self, node: Node) -> str | None:
        """The package's variable that the expression leads into, with no call between."""
        outer = node
        while node.type in (*_PATHS, "parenthesized_expression", "type_assertion_expression"):
            outer, node = node, parts(node)[0]
        if node.type != "identifier" or text(node) in PREDECLARED or self._scopes.qualified(outer) in _INPUTS:
            return None
        if origin := self._scopes.origin(node):
            return self._aliases.get(origin)
        return text(outer if text(node) in self._scopes.imports else node)
