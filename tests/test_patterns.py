"""Before 3.11.5, as on Debian 12, Python mismatches `(?:ab)*+` and may hang on it. `(?>ab)*+` means the same."""

import ast
import re
from pathlib import Path

ROOT = Path(__file__).parent.parent
_PART = re.compile(
    r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|(?P<open>\((?:\?>)?)|(?P<close>\))(?P<possessive>(?:[*+?]|\{[\d,]+\})\+)?"
)


def repeats_a_plain_group(pattern):
    opened = []
    for part in _PART.finditer(pattern):
        if part["open"]:
            opened.append(part["open"])
        elif part["close"] and (opened.pop() if opened else None) != "(?>" and part["possessive"]:
            return True
    return False


def texts(node):
    """Each literal with its line. What an f-string fills in is left out."""
    if isinstance(node, ast.JoinedStr):
        yield node.lineno, "".join(part.value for part in node.values if isinstance(part, ast.Constant))
    elif isinstance(node, ast.Constant) and isinstance(node.value, str | bytes):
        yield node.lineno, node.value if isinstance(node.value, str) else node.value.decode("latin-1")
    else:
        for child in ast.iter_child_nodes(node):
            yield from texts(child)


def test_the_two_forms_are_told_apart():
    assert all(map(repeats_a_plain_group, [r"(?:ab)*+", r"(a(?>b)){0,2}+", r"(?:[)(]\))++"]))
    assert not any(map(repeats_a_plain_group, [r"(?>a(?:b|c))*+", r"[)]*+\)++", r"(?:ab)*"]))


def test_every_group_that_is_repeated_possessively_is_atomic():
    files = [
        file for package in ("grounding", "receipts", "sandbox", "worker") for file in (ROOT / package).rglob("*.py")
    ]
    assert [
        f"{file.relative_to(ROOT)}:{line}"
        for file in files
        for line, text in texts(ast.parse(file.read_bytes()))
        if repeats_a_plain_group(text)
    ] == []
