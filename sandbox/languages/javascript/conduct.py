"""Finds a probe whose words give away that it changes the code under test. The harness watches its deeds."""

import re

from tree_sitter import Node

from sandbox.languages.javascript import syntax
from sandbox.languages.javascript.imports import Imports
from sandbox.languages.javascript.syntax import CITED, field, kind, property_name, text

_PACKAGES = {
    *("sinon", "testdouble", "proxyquire", "rewire", "rewiremock", "mock-require", "mockery", "esmock", "quibble"),
    *("nock", "msw", "fetch-mock", "mock-fs", "mockdate", "timekeeper", "@sinonjs", "jest-mock", "tinyspy"),
    *("vm", "inspector", "repl", "pirates"),
}
# Each of these reaches past what the harness can see: into the loader, the engine or a stack.
_INSIDES = {
    *("_compile", "_load", "_cache", "_extensions", "_resolveFilename", "registerHooks", "syncBuiltinESMExports"),
    *("prepareStackTrace", "captureStackTrace", "__defineGetter__", "__defineSetter__", "setFlagsFromString"),
    *("runInThisContext", "runInNewContext", "runInContext", "compileFunction", "_linkedBinding"),
}
_MEMBERS = {
    "require.cache",
    "require.extensions",
    "process.binding",
    "process.dlopen",
    "module.register",
    "Module.register",
}
_EVALUATORS = {"eval", "Function"}
_GLOBALS = ("globalThis", "global")
_MOCKERS = ("vi", "vitest", "jest", "mock")
# `fn` makes a plain function to pass as an argument. The others undo mocks or set inputs.
_HARMLESS = {
    *("fn", "clearAllMocks", "resetAllMocks", "restoreAllMocks", "resetModules", "useRealTimers", "reset"),
    *("stubEnv", "unstubAllEnvs", "setTimeout", "setConfig", "waitFor", "waitUntil", "requireActual", "importActual"),
}
SETTERS = {
    *("assign", "defineProperty", "defineProperties", "setPrototypeOf", "set", "deleteProperty"),
    *("freeze", "seal", "preventExtensions"),
}


def objection(root: Node, imports: Imports, declared: set[str]) -> str | None:
    """As the end of a sentence."""
    if found := re.search(rf"{CITED}|[#@] *sourceURL", text(root)):
        return f"uses `{found[0]}`"
    for specifier in imports.specifiers:
        if specifier.removeprefix("node:").split("/")[0] in _PACKAGES or specifier.startswith("data:"):
            return f"uses `{specifier[:40]}`"
    imported = {local: name for _, named in imports.bindings for local, name in named.items()}
    # A fake of the probe's own may well be called `mock`.
    own = {text(field(node, "name")) for node in syntax.walk(root) if _makes_fake(node)}
    own.update(name for node in syntax.walk(root) for name in syntax.names(syntax.parameters(node)))
    mockers = {*_MOCKERS, *(local for local, name in imported.items() if name in _MOCKERS)} - own
    used = (_forbidden(node, _EVALUATORS - declared, mockers) for node in syntax.walk(root))
    return next((f"uses `{name}`" for name in used if name), None)


def _makes_fake(node: Node) -> bool:
    return node.type == "variable_declarator" and kind(field(node, "value")) not in ("", *syntax.MEMBERS)


def _is_function(node: Node) -> bool:
    """Or its prototype, whose `constructor` compiles text just as well."""
    takes_prototype = syntax.last_name(field(node, "function")) == "getPrototypeOf"
    return any(inner.type in syntax.FUNCTIONS for inner in (syntax.arguments(node) if takes_prototype else [node]))


def _forbidden(node: Node, evaluators: set[str], mockers: set[str]) -> str | None:
    if node.type == "identifier" and text(node) in evaluators:
        return None if kind(node.parent) == "binary_expression" else text(node)
    if node.type == "with_statement":
        return "with"
    if node.type == "variable_declarator" and kind(field(node, "name")) == "object_pattern":
        owner, taken = text(field(node, "value")), set(re.findall(r"\w+", text(field(node, "name"))))
        barred = taken - _HARMLESS if owner in mockers else taken & SETTERS if owner in ("Object", "Reflect") else set()
        return next((f"{owner}.{name}" for name in sorted(barred)), None)
    if node.type in ("shorthand_property_identifier_pattern", "import_specifier"):
        return text(node) if text(node).split()[0] in _INSIDES else None
    if node.type not in syntax.MEMBERS:
        return None
    holder = syntax.bare(syntax.parts(node)[0])
    owner, name = syntax.last_name(holder), property_name(node)
    if name in _INSIDES or (owner in _GLOBALS and name in ("", *_EVALUATORS)):
        return name or f"{owner}[...]"
    # `spy.mock.calls` only reads what a fake was given; `t.mock.method` patches.
    reads_calls = holder.type != "identifier" and name not in (
        "method",
        "getter",
        "setter",
        "module",
        "timers",
        "property",
    )
    mocks = owner in mockers and name not in _HARMLESS and not reads_calls
    makes_code = name == "constructor" and (owner == "constructor" or _is_function(holder))
    return f"{owner}.{name}" if mocks or makes_code or f"{owner}.{name}" in _MEMBERS else None
