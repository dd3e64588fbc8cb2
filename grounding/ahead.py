"""Opening cited files a little before their turn. The parser runs outside Python's lock, beside the matching."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

from grounding.cited import CitedFile

_PARSERS = 2
_FILES_AHEAD = 8
_BYTES_AHEAD = 2**19


def opened_ahead(paths: Iterable[str], open_file: Callable[[str], CitedFile | None]) -> Iterator[CitedFile | None]:
    """One result for each path, in order. Only parsing happens on other threads."""
    waiting: deque[CitedFile | None] = deque()
    with ThreadPoolExecutor(_PARSERS, "parse") as parsers:
        for path in paths:
            waiting.append(open_file(path))
            if waiting[-1]:
                waiting[-1].document.syntax.parse_on(parsers)
            while len(waiting) > _FILES_AHEAD or sum(len(f.document.data) for f in waiting if f) > _BYTES_AHEAD:
                yield waiting.popleft()
        while waiting:
            yield waiting.popleft()
