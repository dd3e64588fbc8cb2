"""Private keys in PEM or PGP armour, also where they are split over string literals."""

import re
from collections.abc import Iterator
from itertools import takewhile

from grounding.checks.secrets.secret import Certainty, Secret

_BEGIN = rb"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
# What stands between the lines of a key: layout, escapes, quotes, comment markers and the armour's headers.
_BETWEEN = (
    rb"(?>[\s\"'`,;#>*|()]|\\{1,4}[nr]?|(?:\+|//|\.)(?=[\s\"'])|[br](?=[\"'])|"
    rb"(?:Proc-Type|DEK-Info|Version|Comment):[^\n\\]{0,200}){0,400}+"
)
_NEXT = _BETWEEN + rb"(?:(?P<run>[A-Za-z0-9+/=]++)|(?P<end>-----END))"
_SHORTEST_LINE = 16
# An Ed25519 key, the smallest, has 64.
_SHORTEST_KEY = 60
_LONGEST_KEY = 32_768
_FEWEST_DISTINCT = 24


def find_keys(text: bytes) -> Iterator[Secret]:
    if b"PRIVATE KEY" not in text:
        return
    for begin in re.finditer(_BEGIN, text):
        runs, is_whole = _runs(text, begin.end())
        if not runs:
            continue
        value = "".join(run["run"].decode() for run in runs)
        if len(runs[0]["run"]) < _SHORTEST_LINE or "example" in value.lower():
            continue
        certainty: Certainty = "fragment"
        if is_whole and len(value) >= _SHORTEST_KEY and len(set(value)) >= _FEWEST_DISTINCT:
            certainty = "likely" if b"ENCRYPTED" in text[begin.start() : runs[0].start("run")] else "sure"
        yield Secret(begin.start(), runs[-1].end(), value, "a private key", certainty)


def _runs(text: bytes, at: int) -> tuple[list[re.Match[bytes]], bool]:
    """The runs of base64 that follow, and whether the armour's last line ends them."""
    runs, following, stop = [], re.compile(_NEXT), at + _LONGEST_KEY
    while (found := following.match(text, at, stop)) and found["run"]:
        runs.append(found)
        at = found.end()
    if found:
        return runs, True
    return list(takewhile(lambda run: len(run["run"]) >= _SHORTEST_LINE, runs)), False
