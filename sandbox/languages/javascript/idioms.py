"""Assertions that a test spells out with `try` or `if`, and what each stands for."""

from tree_sitter import Node

from sandbox.languages.javascript import syntax
from sandbox.languages.javascript.rewrite import Rewrite
from sandbox.languages.javascript.syntax import PROBE, field, kind, last_name, parts, text

ALWAYS_FAIL = {"fail", "unreachable"}


def block_that_must_throw(failure: Node) -> Node | None:
    """`try { f(); assert.fail() } catch (error) { ... }` is `assert.throws`, if the handler can let the test pass."""
    statement = failure.parent
    block = statement.parent if statement and statement.type == "expression_statement" else None
    handler = field(block.parent, "handler") if block else None
    if not handler or len(parts(block)) < 2 or parts(block)[-1] != statement:
        return None
    steps = parts(field(handler, "body"))
    return None if any(step.type == "throw_statement" or _fails(parts(step)[:1]) for step in steps) else block


def grounds(failure: Node) -> Node | None:
    """What decides whether an `assert.fail()` is reached: the condition of its `if`, or the body of its `try`."""
    for outer in syntax.ancestors(failure):
        if outer.type in syntax.FUNCTIONS:
            break
        whole = outer.parent if outer.type == "catch_clause" else outer if outer.type == "if_statement" else None
        if whole:
            is_alone = sum(_fails([node]) for node in syntax.walk(whole)) == 1
            return parts(whole)[0] if is_alone else None
    return None


def trip_instead(rewrite: Rewrite, block: Node, failure: Node) -> None:
    """The handler then has the tripwire for its exception, so only what does not look at that can still fail."""
    rewrite.around(failure, f"({_when_tripped(rewrite, block, f'{PROBE}.trip();')} || ", ")")


def lose_flags(rewrite: Rewrite, attempt: Node) -> None:
    """After `try { f() } catch { threw = true }` has tripped, nothing is known of `threw`."""
    handler = field(attempt, "handler")
    inner = syntax.walk(handler) if handler else ()
    targets = [field(node, "left") for node in inner if node.type == "assignment_expression"]
    if names := [text(target) for target in targets if kind(target) == "identifier"]:
        _when_tripped(
            rewrite, parts(attempt)[0], "".join(f"try {{ {name} = {PROBE}.lost; }} catch {{}}" for name in names)
        )


def _when_tripped(rewrite: Rewrite, block: Node, steps: str) -> str:
    """Ends the block with these steps if it tripped. Gives that condition."""
    mark = f"{PROBE}_before{block.start_byte}"
    has_tripped = f"{PROBE}.mark() > {mark}"
    rewrite.within(block, f"var {mark} = {PROBE}.mark();", f"if ({has_tripped}) {{ {steps} }}")
    return has_tripped


def _fails(nodes: list[Node]) -> bool:
    return any(last_name(field(node, "function")) in ALWAYS_FAIL for node in nodes)
