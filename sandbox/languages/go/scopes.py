"""What the probe's names stand for, as far as its own text tells."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from sandbox.languages.go.syntax import CLAUSES, FUNCTIONS, ancestors, field, part, parts, text, walk

PREDECLARED = {
    *("append", "cap", "clear", "close", "complex", "copy", "delete", "imag", "len", "make", "max", "min", "new"),
    *("panic", "print", "println", "real", "recover", "any", "bool", "byte", "comparable", "complex64", "complex128"),
    *("error", "float32", "float64", "rune", "string", "uintptr", "_"),
    *(f"{sign}int{bits}" for sign in ("", "u") for bits in ("", 8, 16, 32, 64)),
}
_STANDARD = {
    *("archive", "bufio", "bytes", "cmp", "compress", "container", "context", "crypto", "database", "debug", "embed"),
    *("encoding", "errors", "expvar", "flag", "fmt", "go", "hash", "html", "image", "index", "io", "iter", "log"),
    *("maps", "math", "mime", "net", "os", "path", "plugin", "reflect", "regexp", "runtime", "slices", "sort"),
    *("strconv", "strings", "structs", "sync", "syscall", "testing", "text", "time", "unicode", "unique", "unsafe"),
    "weak",
}
_PARAMETERS = ("parameter_declaration", "variadic_parameter_declaration")
_SPECS = ("var_spec", "const_spec", "type_spec", "type_alias")
_HEADED = ("if_statement", "for_statement", "expression_switch_statement", "type_switch_statement", *CLAUSES)


def is_standard(path: str) -> bool:
    return path.partition("/")[0] in _STANDARD


def import_path(spec: Node) -> str:
    return text(field(spec, "path"))[1:-1]


def import_name(spec: Node) -> str:
    """For a package outside the standard library, only the custom."""
    return text(field(spec, "name")) or re.sub(r"[/.]v\d+$", "", import_path(spec)).rpartition("/")[2]


def import_specs(root: Node) -> list[Node]:
    return [node for node in walk(root, skip=FUNCTIONS) if node.type == "import_spec"]


def declared(node: Node | None) -> list[Node]:
    """The names that a statement, or a part of a header, brings in."""
    if node is None:
        return []
    if node.type == "function_declaration":
        return [part(node, "name")]
    if node.type in ("var_declaration", "const_declaration", "type_declaration"):
        specs = [each for each in walk(node, skip=_SPECS) if each.type in _SPECS]
        return [name for spec in specs for name in spec.children_by_field_name("name") if name.is_named]
    if node.type == "for_clause":
        return declared(field(node, "initializer"))
    return parts(field(node, "left")) if any(child.type == ":=" for child in node.children) else []


def parameters(listing: Node | None) -> list[Node]:
    return [each for each in parts(listing) if each.type in _PARAMETERS]


class Scopes:
    def __init__(self, root: Node) -> None:
        self.imports = {import_name(spec): import_path(spec) for spec in import_specs(root)}
        self._known: dict[Node, Node | None] = {}
        self._declared: dict[Node, list[tuple[int, Node]]] = {}

    def origin(self, name: Node) -> Node | None:
        """The name in the declaration that this one refers to; None if the probe does not declare it."""
        if name not in self._known:
            word, offered = name.text, (pair for scope in ancestors(name) for pair in reversed(self._names(scope)))
            seen = (own for start, own in offered if own.text == word and (own == name or start <= name.start_byte))
            self._known[name] = None if word == b"_" else next(seen, None)
        return self._known[name]

    def value(self, node: Node) -> Node:
        """What the probe declares a name to be; any other node is itself."""
        origin = self.origin(node) if node.type == "identifier" else None
        if not origin or origin == node or not (holder := origin.parent):
            return node
        if holder.type == "function_declaration":
            return holder
        is_listed = holder.type == "expression_list"
        values = field(holder.parent or holder, "right") if is_listed else field(holder, "value")
        if values and values.type != "expression_list":
            return node
        return dict(zip(parts(holder), parts(values), strict=False)).get(origin, node)

    def function(self, node: Node) -> Node | None:
        """The probe's own function that the node is, or names."""
        return value if (value := self.value(node)).type in FUNCTIONS else None

    def is_foreign(self, name: Node) -> bool:
        """It is the repository's, or a third party's."""
        word = text(name)
        return not (self.origin(name) or word in PREDECLARED or is_standard(self.imports.get(word, "")))

    def qualified(self, node: Node) -> str:
        """`os.Exit` for that function under any import name, and `len` for the built-in; otherwise empty."""
        if node.type == "identifier":
            return "" if self.origin(node) else text(node)
        owner = field(node, "operand") if node.type == "selector_expression" else None
        path = owner and owner.type == "identifier" and not self.origin(owner) and self.imports.get(text(owner))
        return f"{path}.{text(field(node, 'field'))}" if path else ""

    def _names(self, scope: Node) -> list[tuple[int, Node]]:
        if scope not in self._declared:
            self._declared[scope] = list(_names(scope))
        return self._declared[scope]


def _names(scope: Node) -> Iterator[tuple[int, Node]]:
    """Each name that a node declares for what is inside it, with the offset from which it holds."""
    if scope.type in ("source_file", "statement_list", *_HEADED):
        for child in parts(scope):
            yield from ((0 if scope.type == "source_file" else child.end_byte, name) for name in declared(child))
    if scope.type == "for_clause" and (first := field(scope, "initializer")):
        yield from ((first.end_byte, name) for name in declared(first))
    if scope.type == "type_switch_statement":
        yield from ((part(scope, "value").end_byte, name) for name in parts(field(scope, "alias")))
    if scope.type in FUNCTIONS:
        for listing in ("receiver", "parameters", "result"):
            for each in parameters(field(scope, listing)):
                yield from ((part(scope, "body").start_byte, name) for name in each.children_by_field_name("name"))


def uses(node: Node) -> Iterator[Node]:
    """The names that evaluating it reads."""
    names = (each for each in walk(node, skip=("func_literal", *_PARAMETERS)) if each.type == "identifier")
    return (name for name in names if not _is_field_key(name))


def _is_field_key(name: Node) -> bool:
    element = name.parent
    pair = element and element.parent
    if not (pair and pair.type == "keyed_element" and field(pair, "key") == element):
        return False
    literal = pair.parent and pair.parent.parent
    return not (literal and part(literal, "type").type == "map_type")
