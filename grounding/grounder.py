"""Grounds citations in one source."""

from collections.abc import Iterator, Sequence

from grounding.anchor import Anchor
from grounding.citation import Citation
from grounding.diff import Diff
from grounding.outcome import Grounding, Nearest
from grounding.source import Source

__all__ = ["Grounder", "Grounding", "Nearest"]


class Grounder:
    def __init__(self, head: Source, diff: Diff | None = None) -> None:
        self._head, self._diff = head, diff

    def ground(self, citation: Citation) -> Grounding:
        content = self._head.read(citation.path)
        if content is None:
            return Grounding("not_found", "no_such_file", f"The repository has no file {citation.path}.")
        path, text, blob = citation.path, content.decode(errors="replace"), self._head.blob_id(citation.path)
        quote = (citation.quote or "").strip()
        if quote and quote in text:
            line = text.count("\n", 0, text.index(quote)) + 1
            span = line, line + quote.count("\n")
            anchor = Anchor(path, "RIGHT", *span, certain=text.count(quote) == 1, blob=blob, span=span)
            return Grounding("matched", "quote_found", f"Quote found at line {line}.", anchor, quote, text.count(quote))
        anchor = Anchor(path, "RIGHT", citation.line, citation.end_line or citation.line, blob=blob)
        if quote:
            return Grounding("unmatched", "quote_not_found", f"The quote is not in {path}.", anchor)
        return Grounding("no_quote", "no_quote", "The finding quotes no code.", anchor)

    def ground_all(self, citations: Sequence[Citation]) -> Iterator[tuple[int, Grounding]]:
        return enumerate(map(self.ground, citations))
