"""The claims that code is missing before the anchor, or present around it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from grounding.claim.mentions import mentions
from grounding.claim.verdict import Doubt, Refutation, Site
from grounding.document import Document
from grounding.match.chain import Match
from grounding.match.search import Search
from grounding.reasons import lines, shortened
from grounding.syntax.grammars import kinds

if TYPE_CHECKING:
    from tree_sitter import Node

# Code in one of these runs only sometimes, or later.
_BRANCHES = kinds(
    "elif_clause else_clause except_clause catch_clause case_clause switch_case switch_default expression_case "
    "type_case default_case communication_case switch_block_statement_group switch_rule match_arm case_statement "
    "preproc_if preproc_ifdef preproc_else preproc_elif class_definition class_body"
)
_CONDITIONALS = kinds(
    "if_statement if_expression for_statement for_in_statement enhanced_for_statement for_expression while_statement "
    "while_expression conditional_expression ternary_expression"
)
_LOOPS = frozenset(kind for kind in _CONDITIONALS if "for_" in kind or "while_" in kind) | {
    "do_statement",
    "loop_expression",
}
# Each of these serves only what it encloses, or the one call that it is given to.
_ENCLOSERS = kinds("with_statement try_statement synchronized_statement try_with_resources_statement unsafe_block")
_OPTIONS = kinds("keyword_argument pair keyed_element field_initializer")
_PREAMBLE = kinds("attribute_item decorator")
# What may change a name's value, or undo a guard on it, without assigning to it.
_CHANGES = (
    rb"(?:(?<!&)&(?:mut )?|\b(?:free|del)[ (]\s*)%(name)s\b|(?<!defer )\b%(name)s(?:\.|->)"
    rb"(?i:pop|shift|splice|remove|clear|drain|truncate|take|close|release|r?unlock)\w*\("
)
_ENDS_GUARD = re.compile(rb"[ \t]*(?:[:;,{})\]\r\n#]|//|/\*|\|\||or\b|return\b|throw\b|else\b|\Z)")
_NARROWS_GUARD = re.compile(rb"\s*(?:&&|and\b)")
_ALTERS_GUARD = re.compile(rb"(?:[.!]|->|\bnot)[\s(]*\Z")
_OPERAND = re.compile(rb"[\w.]+(?:\(.*)?", re.DOTALL)
_NAME = re.compile(r"[^\W\d]\w*")


def refute_missing(code: str, site: Site) -> Refutation | Doubt | None:
    document = site.document
    if site.lines is None:
        return Doubt("the finding cites no line")
    at = site.lines.start if site.quote_start is None else site.quote_start
    function = next(reversed(_functions_around(document, at)), None)
    if function is None:
        return Doubt("the anchor is in no function")
    first = document.line_at(function.start_byte)
    found = Search(document).find_in(code, (first, document.line_at(at)))
    earlier = [m for m in found.right if function.start_byte <= m.start and m.end <= at]
    earlier = [m for m in earlier if document.syntax.zone(m.start).kind == "code" or _opens_string(document, m.start)]
    for match in reversed(earlier[-20:]):
        if not function.has_error and _guards(document, match, at) and not _is_stale(document, match, at, site.lines):
            reason = f"The finding says that `{shortened(code)}` is missing, but it stands at line {match.line}."
            return Refutation("guard_exists", reason)
    if earlier:
        return Doubt(f"`{shortened(code)}` stands at line {earlier[-1].line}, but may not protect the anchor")
    return None


def refute_present(code: str, site: Site) -> Refutation | Doubt | None:
    document = site.document
    first, last, root = 1, document.line_count, document.syntax.root
    around = _functions_around(document, site.lines.start) if site.lines else []
    if site.lines and around:
        # The outermost function with its decorators, and any other that the anchor reaches into.
        function = around[0]
        root = function.parent if function.parent and function.parent.type == "decorated_definition" else function
        opening, closing = root, [root, *_functions_around(document, site.lines.stop - 1)[:1]][-1]
        while (above := opening.prev_named_sibling) and above.type in _PREAMBLE:
            opening = above
        first = document.line_at(min(opening.start_byte, site.lines.start))
        last = document.line_at(max(closing.end_byte, site.lines.stop) - 1)
    search = Search(document)
    found = search.find_in(code, (first, last))
    if found:
        return None
    if not found.complete or not found.has_words or root is None or root.has_error:
        return Doubt("the code could not be searched for it with certainty")
    if code.isupper() and "commented_out" in found.refusals:
        return Doubt(f"`{shortened(code)}` is in a comment, where a label such as TODO belongs")
    # A sketch such as `eval()` for `eval(text)` does not match as a quote does, yet the pattern is there.
    sketch = re.sub(r"\(\s*\)", "(...)", code).rstrip("; \n").replace("'", '"')
    if any(search.find_in(spelling, (first, last)) for spelling in (sketch, sketch.replace('"', "'"))):
        return Doubt(f"something very like `{shortened(code)}` is there")
    where = f"the enclosing function, {lines(first, last)}" if around else document.path
    return Refutation(
        "pattern_absent", f"The finding says that `{shortened(code)}` is there, but it is not in {where}."
    )


def _functions_around(document: Document, at: int) -> list[Node]:
    return [node for kind, node in document.syntax.lineage(at) if kind in document.language.functions and node.is_named]


def _opens_string(document: Document, at: int) -> bool:
    zone = document.syntax.zone(at)
    return zone.kind == "string" and zone.start == at


def _guards(document: Document, match: Match, at: int) -> bool:
    """Whether the match is the whole of a guard, which runs on every path to the offset."""
    data, lineage = document.data, document.syntax.lineage(match.start)
    apart = [depth for depth, (_, node) in enumerate(lineage) if node.end_byte <= at]
    for depth in apart or [len(lineage) - 1]:
        (parent_kind, parent), (kind, node) = lineage[depth - 1 : depth + 1]
        is_body = parent_kind in _CONDITIONALS and node in map(parent.child_by_field_name, ("consequence", "body"))
        is_body |= parent_kind in _CONDITIONALS and node == parent.child_by_field_name("alternative")
        # An `elif` is passed on the way to the branches after it.
        is_passed = kind == "elif_clause" and parent.end_byte > at
        if is_body or ((kind in _BRANCHES or kind in document.language.functions) and not is_passed):
            return False
        if parent_kind == "elif_clause" and kind == "block":
            return False
        if apart and (kind in _OPTIONS or (kind in _ENCLOSERS and node.start_byte == match.start)):
            return False
    # `validate(x)` is still called in `if not validate(x)`, but `not x is None` is another condition.
    is_operand = _OPERAND.fullmatch(data, match.start, match.end)
    if not is_operand and _ALTERS_GUARD.search(data[max(0, match.start - 9) : match.start]):
        return False
    if data[match.end - 1] in b":;{}(" or _ENDS_GUARD.match(data, match.end):
        return True
    if _NARROWS_GUARD.match(data, match.end):
        # `if x and y` protects its own body as `if x` would, but not what follows it.
        conditionals = [node for kind, node in lineage if kind in _CONDITIONALS]
        body = conditionals[-1].child_by_field_name("consequence") if conditionals else None
        return body is not None and at < body.end_byte
    is_call = data[match.end : match.end + 1] == b"("
    return data[match.end - 1] == ord(")") or (is_call and b" " not in data[match.start : match.end])


def _is_stale(document: Document, match: Match, at: int, anchor: range) -> bool:
    """Whether a name in the guard may have another value at the offset, or gets the one to be guarded there."""
    names = set(_NAME.findall(document.data[match.start : match.end].decode(errors="replace"))[:20])
    # In a loop that starts after the guard, the rest of the body also runs before the offset.
    loops = [node for kind, node in document.syntax.lineage(at) if kind in _LOOPS and node.start_byte >= match.end]
    stop = loops[0].end_byte if loops else at
    for name in names:
        if document.data.find(name.encode(), match.end, max(stop, anchor.stop)) < 0:
            continue
        if re.search(_CHANGES % {b"name": name.encode()}, document.data[match.end : stop]):
            return True
        later = [mention for mention in mentions(document, name) if mention.at >= match.end]
        changes = [mention for mention in later if mention.role in ("binds", "writes")]
        if any(change.at < stop and change.statement[0].end_byte <= stop for change in changes):
            return True
        # An earlier `if err != nil` does not check the `err` that the anchor itself assigns.
        is_read = any(mention.role == "reads" and mention.at in anchor for mention in later)
        if not is_read and any(change.at in anchor for change in changes):
            return True
    return False
