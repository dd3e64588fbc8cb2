"""Completes what reviewers leave out of a probe, where only one thing can be meant. Lines keep their numbers."""

import re

from tree_sitter import Node

from sandbox.languages.go import syntax
from sandbox.languages.go.scopes import Scopes, import_name, import_path, import_specs, is_standard
from sandbox.languages.go.syntax import after, before, edited, field, instead, parse, parts, text, walk

_USUAL = {
    path.rpartition("/")[2]: path
    for path in (
        *("bufio", "bytes", "context", "encoding/json", "errors", "fmt", "io", "math", "os", "reflect", "slices"),
        *("sort", "strconv", "strings", "sync", "testing", "time"),
    )
}
_TOP_LEVEL = ("package_clause", "import_declaration", "function_declaration", "method_declaration", "type_declaration")
_CONSTRAINT = re.compile(r"(?m)^//(go:build| \+build) .*")


def repaired(program: str, cited_package: str, *, is_test: bool) -> bytes:
    source = _CONSTRAINT.sub("", program).encode(errors="replace") + b"\n"
    source = _with_entry(source, "TestProbe(t *testing.T)" if is_test else "main()")
    root = parse(source)
    package = _test_package(root, cited_package) if is_test else "main"
    imports = "".join(f'; import "{_USUAL[name]}"' for name in sorted(_unimported(root, cited_package)))
    clause = syntax.package_clause(root)
    opening = instead(clause, f"package {package}{imports}") if clause else (0, 0, f"package {package}{imports}; ")
    used = {text(node) for node in _qualifiers(root)}
    idle = [spec for spec in import_specs(root) if is_standard(import_path(spec)) and not field(spec, "name")]
    return edited(source, [opening, *(before(spec, "_ ") for spec in idle if import_name(spec) not in used)]).encode()


def _with_entry(source: bytes, signature: str) -> bytes:
    """Bare statements become the body of the function that is run."""
    nodes = parts(parse(source))
    body = [node for node in nodes if node.type not in _TOP_LEVEL]
    is_bare = any(node.type.endswith("_statement") for node in body)
    if not is_bare or re.search(rb"(?m)^\s*func (main|Test\w*)\(", source):
        return source
    return edited(source, [before(body[0], f"func {signature} {{ "), after(body[-1], "\n}")]).encode()


def _test_package(root: Node, cited: str) -> str:
    """A test that imports the cited package stands outside it, whatever its clause says."""
    own, inner = syntax.package_name(root), cited.removesuffix("_test")
    if not cited:
        return own or "main"
    paths = [import_path(spec) for spec in import_specs(root) if not is_standard(import_path(spec))]
    names_it = any(text(node) == inner for node in _qualifiers(root)) and bool(paths)
    is_shadowed = any(import_name(spec) == inner and is_standard(import_path(spec)) for spec in import_specs(root))
    imports_it = any(path.rpartition("/")[2] == inner for path in paths) or (names_it and not is_shadowed)
    # In its own package, a name like that is another package's.
    is_outside = (own.endswith("_test") and bool(paths)) or (imports_it and (own != inner or len(paths) == 1))
    return f"{inner}_test" if is_outside or (own == cited != inner) else inner


def _unimported(root: Node, cited_package: str) -> set[str]:
    scopes = Scopes(root)
    return ({text(node) for node in _qualifiers(root)} & _USUAL.keys()) - {*scopes.imports, cited_package}


def _qualifiers(root: Node) -> list[Node]:
    """The names before a dot that the probe does not declare."""
    scopes = Scopes(root)
    dotted = (parts(node)[0] for node in walk(root) if node.type in ("selector_expression", "qualified_type"))
    return [node for node in dotted if node.type.endswith("identifier") and not scopes.origin(node)]
