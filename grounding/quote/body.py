"""The code in a finding's body, which stands in for a quote that the finding lacks."""

import re
from collections.abc import Iterator
from itertools import islice

from grounding import limits

_LEAST_TOKENS = 4
_MOST_QUOTES = 20
_CODE = re.compile(
    r"^[ \t]*(?P<fence>```+|~~~+)(?P<info>[^`\n]*)\n(?P<block>(?s:.*?))(?:^[ \t]*(?P=fence)|\Z)"
    r"|(?<!`)(?P<ticks>`{1,3})(?!`)(?P<span>.{1,500}?)(?<!`)(?P=ticks)(?!`)",
    re.MULTILINE,
)
_TOKEN = re.compile(r"""\"[^"\n]*"|'[^'\n]*'|\d[\w.]*|[\w$]+|[-+*/%<>=!&|^:?]+|\.{3}|\S""")


def quotes_in(body: str) -> list[str]:
    """The fenced blocks and code spans that are long enough to be evidence, longest first."""
    return sorted(dict.fromkeys(islice(_code(body[: limits.BODY_CHARACTERS]), _MOST_QUOTES)), key=len, reverse=True)


def _code(body: str) -> Iterator[str]:
    for found in _CODE.finditer(body):
        code = found["span"] or found["block"] or ""
        # A suggestion is what the code should become.
        if len(code) > limits.QUOTE_CHARACTERS or (found["info"] or "").strip().startswith("suggestion"):
            continue
        if sum(token != "..." for token in _TOKEN.findall(code)) >= _LEAST_TOKENS:
            yield code
