"""A file with its gaps squeezed out, so that `bytes.find` can search it whatever the quote's layout."""

import re
from bisect import bisect_right
from collections.abc import Iterable
from functools import cached_property
from itertools import accumulate, compress, count, islice, repeat

# Commas go too, because a trailing one is layout. Each candidate's gaps are compared afterwards.
GAP = b" \t\n\r\f\v,"
_KEPT = bytes(byte not in GAP for byte in range(256))
_BLANKED = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
_WALLED = bytes(byte if byte in b" \t\r\n" else 0 for byte in range(256))
_CHUNK = 256
_POSITIONS = tuple(range(_CHUNK))
_CONTINUATION = re.compile(rb"\\(?=\r?\n)")
_MARKERS = re.compile(rb"(?m)^[ \t]*(?:/\*+!?|//+!?|\*+(?!/)|#+:?|<!--|--+|;+|=begin|=end)|(?:\*+/|-->)[ \t\r]*$")


def squeeze(text: bytes) -> bytes:
    return text.translate(None, GAP)


class View:
    """`data` has the file's length and lines, with whatever this view leaves out blanked."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.squeezed = squeeze(data)

    def offset(self, index: int) -> int:
        """Where a byte of `squeezed` stands in `data`; past the last one, the end."""
        if index >= len(self.squeezed):
            return len(self.data)
        chunk = bisect_right(self._before_chunk, index) - 1
        start = chunk * _CHUNK
        kept = compress(_POSITIONS, self._kept[start : start + _CHUNK])
        return start + next(islice(kept, index - self._before_chunk[chunk], None))

    def index(self, offset: int) -> int:
        """How many bytes of `squeezed` stand before an offset in `data`."""
        chunk = offset // _CHUNK
        return self._before_chunk[chunk] + self._kept.count(1, chunk * _CHUNK, offset)

    @cached_property
    def _kept(self) -> bytes:
        return self.data.translate(_KEPT)

    @cached_property
    def _before_chunk(self) -> list[int]:
        starts = range(0, len(self.data), _CHUNK)
        return list(accumulate(map(self._kept.count, repeat(1), starts, count(_CHUNK, _CHUNK)), initial=0))


def blank_markers(comment: bytes) -> bytes:
    return _MARKERS.sub(lambda marker: b" " * len(marker[0]), comment)


def without_comments(data: bytes, comments: Iterable[range]) -> View:
    code = bytearray(_CONTINUATION.sub(b" ", data))
    for comment in comments:
        code[comment.start : comment.stop] = data[comment.start : comment.stop].translate(_BLANKED)
    return View(bytes(code))


def without_code(data: bytes, comments: Iterable[range]) -> View:
    """The comments' words. Code becomes bytes that no quote holds, so that prose does not run on across it."""
    prose = bytearray(data.translate(_WALLED))
    for comment in comments:
        prose[comment.start : comment.stop] = blank_markers(data[comment.start : comment.stop])
    return View(bytes(prose))
