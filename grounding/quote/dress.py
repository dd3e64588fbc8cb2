"""Taking off what a model puts around code: Markdown fences, line-number gutters and diff markers."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_FENCE = re.compile(rb"\s*(?:`{3,}|~{3,}) ?(?:[\w+#.-]+(?:[: ][\w./=\"':-]+)?)?\s*")
_CLOSING_FENCE = re.compile(rb"`{3,}\s*\Z")
_SPAN = re.compile(rb"\s*(`{1,3})(?!`)(.*[^`])\1\s*", re.DOTALL)
_NUMBER = rb"[ \t]*(?:(?:>|\xe2\x86\x92) *)?(?:[Ll]ines? |L|[\w./-]+\.\w+[:-])?\d{1,7}(?:-\d{1,7}(?=:))?"
# With a separator, and then without: in `41  | b` the bar may be the code's.
_GUTTERS = (
    re.compile(_NUMBER + rb"(?: *(?::|\||\xe2\x94\x82|\xe2\x86\x92) ?|[.)] |-(?!\d)|[ \t]|$)"),
    re.compile(_NUMBER + rb"(?:[ \t]|$)"),
)
_MARKERS = (re.compile(rb"[+-]"), re.compile(rb"\s*[+-]"))
_DIFF_HEADER = re.compile(rb"@@ .*@@|diff --git |index \w+\.\.\w+|(?:--- a|\+\+\+ b)/|(?:---|\+\+\+) /dev/|\\ No newl")


class Line(NamedTuple):
    text: bytes
    starts_line: bool = False
    """A gutter or a marker was taken off, which is right only if the rest starts its line in the source."""
    marker: bytes = b""


Lines = tuple[Line, ...]


def undressings(quote: bytes) -> Iterator[Lines]:
    """The quote's lines as written, and then in each way that they may have been dressed."""
    seen: set[Lines] = set()
    for text in _unfenced(quote):
        written = tuple(Line(line) for line in text.replace(b"\r\n", b"\n").split(b"\n"))
        for lines in _undress(written):
            if lines not in seen:
                seen.add(lines)
                yield lines


def _undress(written: Lines) -> Iterator[Lines]:
    yield written
    unnumbered = [_without_gutter(written, gutter) for gutter in _GUTTERS]
    yield from unnumbered
    # A gutter may come with a marker, but `1 + x` does not quote `x`.
    is_sum = len(written) == 1 and re.match(rb"\s*\d+ [+-] \S", written[0].text)
    for marker in _MARKERS:
        yield (unmarked := _without_markers(written, marker))
        if not is_sum:
            yield from (_without_markers(lines, marker) for lines in unnumbered)
        # Only a number with a separator can follow a marker: in `-1 + x` the `-1` is code.
        if all(re.match(rb"\s*\d+ *[:|\t]", line.text) for line in unmarked if line.marker):
            yield _without_gutter(unmarked, _GUTTERS[0])


def _unfenced(quote: bytes) -> Iterator[bytes]:
    yield quote
    lines = quote.split(b"\n")
    if any(map(_FENCE.fullmatch, lines)):
        yield _CLOSING_FENCE.sub(b"", b"\n".join(line for line in lines if not _FENCE.fullmatch(line)))
    elif all(_SPAN.fullmatch(line) for line in lines if line.strip()):
        yield b"\n".join(span[2] for span in map(_SPAN.fullmatch, lines) if span)
    elif span := _SPAN.fullmatch(quote):
        yield span[2]


def _without_gutter(lines: Lines, gutter: re.Pattern[bytes]) -> Lines:
    bare = tuple(
        Line(line.text[found.end() :], True, line.marker) if (found := gutter.match(line.text)) else line
        for line in lines
    )
    # A number alone on its line is the gutter of an empty line only in a numbered listing.
    return bare if any(new is not old and new.text.strip() for new, old in zip(bare, lines, strict=True)) else lines


def _without_markers(lines: Lines, marker: re.Pattern[bytes]) -> Lines:
    if [line.text[:4] for line in lines[:3]] == [b"--- ", b"+++ ", b"@@ -"]:
        lines = lines[2:]
    return tuple(
        Line(line.text[found.end() :], True, found[0][-1:]) if (found := marker.match(line.text)) else line
        for line in lines
        if not _DIFF_HEADER.match(line.text)
    )
