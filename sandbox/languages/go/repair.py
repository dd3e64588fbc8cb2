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
        *("sort", "strconv", "strings", "sync", "testing", "time", "maps", "net/http", "net/http/httptest"),
        *("path/filepath", "regexp", "runtime", "sync/atomic", "unicode", "unicode/utf8"),
    )
}
_TOP_LEVEL = ("package_clause", "import_declaration", "function_declaration", "method_declaration", "type_declaration")
_CONSTRAINT = re.compile(r"(?m)^//(go:build| \+build) .*")


def repaired(program: str, cited_package: str, *, is_test: bool) -> bytes:
    source = _with_terminators(_CONSTRAINT.sub("", program).encode(errors="replace") + b"\n")
    source = _with_entry(source, "TestProbe(t *testing.T)" if is_test else "main()")
    root = parse(source)
    package = f"package {_test_package(root, cited_package) if is_test else 'main'}"
    clause = syntax.package_clause(root)
    opening = instead(clause, package) if clause else (0, 0, f"{package}; ")
    return with_imports(edited(source, [opening]).encode(), cited_package)


def with_imports(source: bytes, cited_package: str = "") -> bytes:
    """Go refuses a file that lacks an import or has one too many, and an edit of a few lines can do either."""
    root = parse(source)
    if not (clause := syntax.package_clause(root)):
        return source
    imported = {import_name(spec): spec for spec in import_specs(root)}
    used = _qualifiers(root, {*_USUAL, *imported})
    added = "".join(f'; import "{_USUAL[name]}"' for name in sorted(used - {*imported, cited_package}))
    idle = [spec for name, spec in imported.items() if name not in used and is_standard(import_path(spec))]
    return edited(
        source, [after(clause, added), *(before(one, "_ ") for one in idle if not field(one, "name"))]
    ).encode()


def _with_terminators(source: bytes) -> bytes:
    """Go needs no `;` before the bracket that ends `var (a = 1)`, and tree-sitter does."""
    groups = (node for node in walk(parse(source)) if node.type in ("var_spec_list", "const_declaration"))
    ends = ([each for each in group.children if each.type != "comment"][-2:] for group in groups if group.has_error)
    lacking = (end[0] for end in ends if end[0].is_named and syntax.last_line(end[0]) == syntax.line(end[-1]))
    return edited(source, [after(last, ";") for last in lacking]).encode()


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
    names_it = bool(paths and _qualifiers(root, {inner}))
    is_shadowed = any(import_name(spec) == inner and is_standard(import_path(spec)) for spec in import_specs(root))
    imports_it = any(path.rpartition("/")[2] == inner for path in paths) or (names_it and not is_shadowed)
    # In its own package, a name like that is another package's.
    is_outside = (own.endswith("_test") and bool(paths)) or (imports_it and (own != inner or len(paths) == 1))
    return f"{inner}_test" if is_outside or (own == cited != inner) else inner


def _qualifiers(root: Node, names: set[str]) -> set[str]:
    """Those of the names that stand before a dot, and that the file does not declare."""
    scopes = Scopes(root)
    dotted = (parts(node)[0] for node in walk(root) if node.type in ("selector_expression", "qualified_type"))
    return {text(node) for node in dotted if text(node) in names and not scopes.origin(node)}
