"""Takes the module syntax out of a probe. The harness then loads each import itself, and can go on if one trips."""

from tree_sitter import Node

from sandbox.languages.javascript.rewrite import Rewrite
from sandbox.languages.javascript.syntax import PROBE, ancestors, arguments, field, kind, parts, text, walk

_TAGS = ("jsx_opening_element", "jsx_self_closing_element", "decorator")


class Imports:
    def __init__(self, root: Node, *, typed: bool) -> None:
        self._root = root
        statements = [node for node in parts(root) if node.type == "import_statement" and field(node, "source")]
        code = [node for top in parts(root) if top not in statements for node in walk(top)]
        uses = [node for node in code if node.type in ("identifier", "shorthand_property_identifier")]
        used = {text(node) for node in uses} | ({"React"} if any(node.type in _TAGS for node in code) else set())
        # Each import's specifier, and for each local name the export that it stands for.
        self.bindings: list[tuple[str, dict[str, str]]] = []
        for statement in statements:
            named = _bindings(statement)
            # As TypeScript does, drop what is only used as a type.
            kept = {local: name for local, name in named.items() if local in used or not typed}
            if kept or not named:
                self.bindings.append((text(field(statement, "source"))[1:-1], kept))
        self.names = {local for _, named in self.bindings for local in named}
        # A call cannot stand for a tag or a decorator, so these names get their value once.
        fixed = {text(node) for node in uses if any(outer.type in _TAGS for outer in ancestors(node))} | {"React"}
        self.live = self.names - fixed
        self.is_module = any(node.type in ("import_statement", "export_statement") for node in parts(root))
        self.required = [
            name for node in code if text(field(node, "function")) == "require" and (name := _loaded(node))
        ]
        self.specifiers = [specifier for specifier, _ in self.bindings] + [
            specifier for node in code if (specifier := _loaded(node))
        ]

    def remove(self, rewrite: Rewrite) -> None:
        for node in self._root.children:
            if node.type == "import_statement":
                clause = next((part for part in parts(node) if part.type == "import_require_clause"), None)
                rewrite.replace(node, f";const {text(clause)};" if clause else ";")
            elif node.type == "export_statement" and (field(node, "declaration") or field(node, "value")):
                for word in (child for child in node.children if child.type in ("export", "default")):
                    rewrite.replace(word, "0," if word.type == "default" and field(node, "value") else "")
            elif node.type in ("export_statement", "hash_bang_line"):
                rewrite.replace(node, ";")
        for node in walk(self._root):
            if node.type == "meta_property" and text(node).startswith("import"):
                rewrite.replace(node, f"{PROBE}.meta")
            elif node.type == "import" and kind(node.parent) == "call_expression":
                rewrite.replace(node, f"{PROBE}_import")


def is_load(node: Node) -> bool:
    return node.type == "call_expression" and text(field(node, "function")) in ("require", "import")


def _loaded(node: Node) -> str | None:
    given = (
        [field(node, "source")] if node.type == "import_require_clause" else arguments(node) if is_load(node) else []
    )
    return text(given[0])[1:-1] if given and kind(given[0]) in ("string", "template_string") else None


def _bindings(statement: Node) -> dict[str, str]:
    found = {}
    for node in walk(statement):
        if node.type == "identifier" and kind(node.parent) in ("import_clause", "namespace_import"):
            found[text(node)] = "default" if kind(node.parent) == "import_clause" else "*"
        elif node.type == "import_specifier":
            found[text(field(node, "alias") or field(node, "name"))] = text(field(node, "name")).strip("'\"")
    return found
