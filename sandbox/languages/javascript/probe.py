"""A probe in any form, as the two programs that the harness runs: one as it is given, and one for the knock-out."""

import re

from tree_sitter import Node

from sandbox.fault import Fault, brief
from sandbox.languages.javascript import assertions, knock_out, syntax
from sandbox.languages.javascript.conduct import objection
from sandbox.languages.javascript.imports import Imports
from sandbox.languages.javascript.prints import ConstantPrints
from sandbox.languages.javascript.rewrite import Rewrite
from sandbox.languages.javascript.syntax import PROBE
from sandbox.languages.javascript.watching import Watching
from sandbox.probe import Call, Probe, Script, Test

_GRAMMARS = {"javascript": ("js",), "typescript": ("ts", "tsx")}
_ENVIRONMENT = re.compile(rb"@(?:jest|vitest)-environment +[\w-]+")
_CALL = f"""\
const target = await {PROBE}.target();
const value = await target();
{PROBE}.returned(value);
"""


def program(probe: Probe) -> dict[str, object]:
    form = probe.form
    is_call = isinstance(form, Call)
    source = (form.script if isinstance(form, Script) else form.test if isinstance(form, Test) else _CALL).encode()
    grammar, root = _parse(source, "javascript" if is_call else probe.language)
    imports = Imports(root, typed=grammar != "js")
    declared = {*syntax.bound_names(root), *imports.names}
    prints = ConstantPrints(root)

    def rewritten(*, knocked_out: bool) -> str:
        # Each pass's changes go around those of the later ones.
        rewrite = Rewrite(source, root)
        if knocked_out:
            knock_out.make_abandonable(rewrite, root)
        watching = Watching(rewrite, root, declared, declared if knocked_out else imports.live)
        watching.frame_functions()
        if knocked_out:
            knock_out.make_expressions_abandonable(rewrite, root)
            prints.watch(rewrite)
        if isinstance(form, Test):
            assertions.watch_tests(rewrite, root, imports, knock_out=knocked_out)
        watching.watch_deeds()
        imports.remove(rewrite)
        return rewrite.text()

    has_tags = any(node.type.startswith("jsx_") for node in syntax.walk(root))
    strings = {syntax.text(node) for node in syntax.walk(root) if node.type == "string_fragment"}
    return {
        "texts": {"watched": rewritten(knocked_out=False), "knock_out": rewritten(knocked_out=True)},
        "suffix": ".jsx" if grammar == "js" and has_tags else f".{grammar}",
        "imports": imports.bindings,
        "live": sorted(imports.live),
        "specifiers": imports.specifiers,
        "required": imports.required,
        "isModule": imports.is_module or syntax.suspends(root),
        "declared": sorted(declared),
        "strings": _strings(form.args) if isinstance(form, Call) else sorted(strings),
        "constantPrints": prints.programs if isinstance(form, Script) else [],
        "objection": None if is_call else objection(root, imports, declared),
        "framework": assertions.framework(imports),
        "usesBareExpect": "expect" not in declared and re.search(rb"(?<![.\w])expect\(", source) is not None,
        "pragmas": "".join(f"/** {found.decode()} */" for found in _ENVIRONMENT.findall(source)[:1]),
    }


def _parse(source: bytes, language: str) -> tuple[str, Node]:
    roots = [(grammar, syntax.parse(source, grammar)) for grammar in _GRAMMARS[language]]
    if sound := next((pair for pair in roots if not pair[1].has_error), None):
        return sound
    node = roots[0][1]
    while node.type != "ERROR" and (broken := [child for child in node.children if child.has_error]):
        node = broken[0]
    row = source.split(b"\n")[node.start_point.row].decode()
    raise Fault(
        "probe_syntax",
        f"The probe is not valid {language} at line {node.start_point.row + 1} (`{brief(row, 60)}`); mend it, or set "
        "`language`.",
    )


def _strings(value: object) -> list[str]:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [value] if isinstance(value, str) else [string for item in inner for string in _strings(item)]
