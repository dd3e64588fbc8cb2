"""The repository's other files, for a quote that cites the wrong one and for references to a name."""

import posixpath
from collections.abc import Iterator
from functools import cached_property, lru_cache

from grounding import limits
from grounding.diff import Diff
from grounding.document import Document, is_binary, searchable
from grounding.match.search import Search
from grounding.match.view import squeeze
from grounding.outcome import Nearest
from grounding.quote.dress import undressings
from grounding.quote.pieces import cut
from grounding.quote.remarks import uncomment
from grounding.source import Source, SourceError
from grounding.syntax.grammars import TEXT, language_of

_LARGEST_FILE = 2**19
_MOST_OPENED = 5
# A shorter quote stands in many files by chance.
_LEAST_BYTES = 8


class Elsewhere:
    """Nothing is read until it is first asked."""

    def __init__(self, head: Source, diff: Diff | None) -> None:
        self.head, self._changed = head, diff.changes if diff else {}
        self.open = lru_cache(maxsize=4)(self._open)

    def holding(self, needle: bytes) -> list[str]:
        """The source files that have the bytes somewhere, gaps aside."""
        return [path for path, squeezed in self._squeezed.items() if needle in squeezed]

    def find(self, quote: str, cited: str) -> Nearest | None:
        """The quote in another file: by preference a namesake of the cited one, a changed one, or a neighbour."""
        *_, barest = undressings(searchable(quote))
        language = language_of(cited)
        needles = [piece.needle for piece in cut(uncomment(barest, language).lines, language)]
        if sum(map(len, needles)) < _LEAST_BYTES:
            return None

        def remoteness(path: str) -> tuple[bool, bool, int]:
            shared = posixpath.commonprefix([path, cited])
            return _stem(path) != _stem(cited), path not in self._changed, -len(shared)

        paths = [path for path in self.holding(max(needles, key=len)) if path != cited]
        paths = [path for path in paths if all(needle in self._squeezed[path] for needle in needles)]
        for path in sorted(paths, key=remoteness)[:_MOST_OPENED]:
            document = self.open(path)
            for match in Search(document).find(quote).right:
                return Nearest(path, match.line, match.end_line, document.show(match.line, match.end_line, match.start))
        return None

    def _open(self, path: str) -> Document:
        return Document(path, self.head.read(path) or b"")

    @cached_property
    def _squeezed(self) -> dict[str, bytes]:
        squeezed, room = {}, limits.ELSEWHERE_BYTES
        for path, content in self._source_files():
            squeezed[path] = squeeze(content)
            if (room := room - len(squeezed[path])) <= 0:
                break
        return squeezed

    def _source_files(self) -> Iterator[tuple[str, bytes]]:
        for path in dict.fromkeys([*self._changed, *sorted(self.head.paths())]):
            if path not in self._changed and language_of(path) is TEXT:
                continue
            try:
                entry = self.head.entry(path)
                content = self.head.read(path) if entry and entry.size <= _LARGEST_FILE else None
            except SourceError:
                continue
            if content and not is_binary(content):
                yield path, content


def _stem(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]
