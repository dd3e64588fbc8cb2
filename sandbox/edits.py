"""The cited file as a control changes it. Only `\\n` ends a line, as in git."""

import re
import textwrap
from collections.abc import Iterator, Sequence

_FENCED = re.compile(r"\s*(`{3,}|~{3,})[^\n`]*\n(?P<code>.*?)\n?[ \t]*\1\s*", re.DOTALL)


def with_suggestion(source: bytes, first: int, last: int, suggestion: str) -> Iterator[bytes]:
    """The file with those lines replaced, once for each way that the indentation may be meant; the likeliest first."""
    rows = source.split(b"\n")
    cited = next((row for row in rows[first - 1 : last] if row.strip()), b"")
    indent = cited[: len(cited) - len(cited.lstrip())].decode()
    fenced = _FENCED.fullmatch(suggestion)
    text = (fenced["code"] if fenced else suggestion).replace("\r\n", "\n").removeprefix("\ufeff").strip("\n")
    shifted = textwrap.indent(textwrap.dedent(text), indent)
    # With no indentation of its own it was written from the margin, or its first line alone was stripped.
    for reading in dict.fromkeys((text, shifted) if text[:1].isspace() else (shifted, indent + text)):
        yield b"\n".join([*rows[: first - 1], reading.encode(errors="replace"), *rows[last:]])


def with_lines_restored(head: bytes, base: bytes, edits: Sequence[tuple[range, range]]) -> bytes:
    """The head's file with these edits undone. Each is the base's lines and the head's, in the file's order."""
    rows, before = head.split(b"\n"), base.split(b"\n")
    for old, new in reversed(edits):
        rows[new.start - 1 : new.stop - 1] = before[old.start - 1 : old.stop - 1]
    return b"\n".join(rows)
