"""Rewrites the probe for the knock-out, so that the tripwire abandons only the innermost statement under way.

The names that an abandoned statement would have bound get the tripwire as their value, and reading one trips again.
Any other exception after that may be a consequence, so its block goes on too, and throws it at its end.
"""

from tree_sitter import Node

from sandbox.languages.javascript import syntax
from sandbox.languages.javascript.positions import is_erased
from sandbox.languages.javascript.rewrite import Rewrite
from sandbox.languages.javascript.syntax import PROBE, field, kind, parts, text
from sandbox.languages.javascript.watching import ERROR

_HELD, _LOST_RETURN = f"{PROBE}_held", f"{PROBE}_lost"
_HOLDING, _RELEASING = f"let {_HELD}; try {{", f"}} finally {{ if ({_HELD}) throw {_HELD}.error; }}"
# A block around these would hide their names, or part them from their label.
_LEFT_ALONE = {
    *(*syntax.DECLARED_FUNCTIONS, "enum_declaration", "import_statement", "export_statement", "statement_block"),
    *("break_statement", "continue_statement"),
}
_CALLS = ("call_expression", "new_expression")
_LINKS = ("then", "catch", "finally")


def make_abandonable(rewrite: Rewrite, root: Node) -> None:
    for node in syntax.walk(root):
        if _is_step(node):
            _statement(rewrite, node)
        elif node.type == "statement_block" and kind(node.parent) in syntax.FUNCTIONS:
            # TypeScript wants `super()` among a constructor's outermost statements.
            holding, releasing = (f"let {_HELD};", "") if syntax.is_constructor(node.parent) else (_HOLDING, _RELEASING)
            lost = f"if ({_LOST_RETURN}) {PROBE}.trip(); if ({_HELD}) throw {_HELD}.error;"
            rewrite.within(node, f"let {_LOST_RETURN}; {holding}", releasing + lost)
        if node.type == "try_statement":
            rewrite.within(parts(node)[0], _HOLDING, _RELEASING)


def make_expressions_abandonable(rewrite: Rewrite, root: Node) -> None:
    for node in syntax.walk(root):
        if node.type == "sequence_expression":
            for step in parts(node)[:-1]:
                _apart(rewrite, step)
        elif _joins(node):
            _siblings(rewrite, node)
        elif node.type == "await_expression":
            rewrite.around(node, f"{PROBE}.need(", ")")
            rewrite.around(parts(node)[0], f"{PROBE}.wait({PROBE}.mark(), ", ")")
        elif node.type in _CALLS and not _is_fragile(node):
            rewrite.around(node, f"{PROBE}.unless({PROBE}.mark(), ", ")")
            callee = field(node, "function")
            # `f().then(() => fake)` is `await f(); fake` in other words.
            if syntax.property_name(callee) in _LINKS and not syntax.is_optional_chain(callee):
                promise = parts(callee)[0]
                if promise.type != "super" and "yield" not in text(promise):
                    rewrite.around(promise, f"{PROBE}.chain({'async ' * syntax.suspends(promise)}() => (", "))")


def _joins(node: Node) -> bool:
    """Whether it evaluates all of its parts, each without the others."""
    if node.type == "binary_expression":
        return text(field(node, "operator")) not in ("&&", "||", "??")
    if node.type == "template_string":
        return not syntax.is_field(node, "arguments")
    return node.type in ("array", "object", "arguments") and kind(field(node.parent, "function")) != "import"


def _siblings(rewrite: Rewrite, node: Node) -> None:
    """In `[f(), g()]`, `g` does not need `f`. So it has its turn, and only then does the whole trip."""
    items = parts(node)
    values = [parts(item)[-1] if item.type in ("pair", "template_substitution") else item for item in items]
    calling = [value for value in values if value.type != "spread_element" and _calls(value)]
    if len(calling) < 2:
        return
    opening = f"{PROBE}.whole({PROBE}.lostParts(), "
    if node.type == "arguments":
        rewrite.around(items[0], f"...{opening}[")
        rewrite.around(items[-1], "", "])")
    else:
        rewrite.around(node, opening, ")")
    for value in calling:
        _apart(rewrite, value)


def _calls(node: Node) -> bool:
    inner = syntax.walk(node, skip=syntax.ERASED | syntax.FUNCTIONS)
    return node.type not in syntax.FUNCTIONS and any(part.type in _CALLS for part in inner)


def _apart(rewrite: Rewrite, node: Node) -> None:
    if not syntax.suspends(node):
        rewrite.around(node, f"{PROBE}.part(() => (", "))")
    elif "yield" not in text(node):
        rewrite.around(node, f"(await {PROBE}.awaitedPart(async () => (", ")))")


def _is_fragile(call: Node) -> bool:
    is_continued = kind(call.parent) in (*syntax.MEMBERS, "call_expression", "non_null_expression")
    return (
        (is_continued and syntax.is_optional_chain(call))
        or kind(field(call, "function")) == "super"
        or kind(call.parent) in ("decorator", "new_expression")
    )


def _is_step(node: Node) -> bool:
    if not syntax.is_statement(node) or node.type in _LEFT_ALONE or is_erased(node):
        return False
    parent, first = kind(node.parent), next(iter(parts(node)), None)
    is_part = parent == "labeled_statement" or (parent == "for_statement" and not syntax.is_field(node, "body"))
    return not is_part and kind(first) != "internal_module" and kind(field(first, "function")) != "super"


def _statement(rewrite: Rewrite, node: Node) -> None:
    if node.type in syntax.VARIABLES:
        _declaration(rewrite, node)
    elif node.type in syntax.DECLARED_CLASSES:
        name, kept = text(field(node, "name")), f"{PROBE}_class{node.start_byte}"
        opening, closing = _guard(node, f"{kept} = {PROBE}.lost;")
        rewrite.around(node, f"let {kept}; {opening}", f"; {kept} = {name}{closing} let {name} = {kept};")
    else:
        inner = list(syntax.walk(node, skip=syntax.ERASED | syntax.FUNCTIONS))
        assigned = [name for part in inner if part.type == "assignment_expression" for name in _assigned(part)]
        # An earlier value stays, as the probe's own. Only an `undefined` would be the knock-out's invention.
        losses = "".join(f"try {{ {name} ??= {PROBE}.lost; }} catch {{}}" for name in dict.fromkeys(assigned))
        if any(part.type in ("return_statement", "yield_expression") for part in inner):
            losses += f"{_LOST_RETURN} = true;"
        rewrite.around(node, *_guard(node, losses))


def _assigned(assignment: Node) -> list[str]:
    return syntax.names(field(assignment, "left"))


def _declaration(rewrite: Rewrite, node: Node) -> None:
    """`const a = f(), b = 1` becomes `let a, b` and one assignment after the other."""
    is_var = node.type == "variable_declaration"
    opening, closing = "{}" if is_var else ("", "")
    rewrite.around(node, f"{opening}{'var' if is_var else 'let'} {', '.join(syntax.names(node))};", closing)
    for child in node.children:
        if child.type == "variable_declarator" and field(child, "value"):
            losses = "".join(f"{name} = {PROBE}.lost;" for name in syntax.names(child))
            before, after = _guard(child, losses)
            rewrite.around(child, f"{before}(", f"){after}")
            for annotation in (part for part in child.children if part.type in ("type_annotation", "!")):
                rewrite.replace(annotation, "")
        elif child.type != "comment":
            rewrite.replace(child, "")


def _guard(node: Node, losses: str) -> tuple[str, str]:
    mark = f"{PROBE}_mark{node.start_byte}"
    outer = [above for above in syntax.ancestors(node) if above.type not in (*syntax.VARIABLES, "export_statement")]
    is_outermost = "true" if len(outer) == 1 else "false"
    decision = f"{_HELD} = {PROBE}.abandon({ERROR}, {mark}, {is_outermost}, {_HELD});"
    return f"try {{ var {mark} = {PROBE}.mark(); ", f" }} catch ({ERROR}) {{ {decision} {losses} }}"
