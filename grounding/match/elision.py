"""What an elision may stand for."""

import re

from grounding.quote.pieces import Joint, Piece

_OPERATOR = re.compile(
    rb"(?>[-+*/%<>=!&|^~?]|\.\.(?!\.)|\b(?:not|and|or|is|in|NOT|AND|OR|IS|IN|instanceof|typeof|await)\b|\s)++"
)
# In a string these are words of a sentence. `not` is one too, but without it the sentence says the opposite.
_PLAIN_WORDS = (b"and", b"or", b"is", b"in")
_GROUPING = bytes.maketrans(b"(),", b"   ")
_STRING_OR_BRACKET = re.compile(rb""""(?>[^"\\\n]|\\.)*+"|'(?>[^'\\\n]|\\.)*+'|\\.|([(\[{])|([)\]}])""")
# On a line of its own, each of these closes a tag or rules off a section.
_LAYOUT = re.compile(rb"/?>+|<>|</>|[-=*~^]{3,}|\?>")


def is_lone_operator(hidden: bytes, whole_lines: bool, in_string: bool) -> bool:
    text = hidden.translate(_GROUPING).strip()
    if in_string and text in _PLAIN_WORDS:
        return False
    return bool(_OPERATOR.fullmatch(text)) and not (whole_lines and all(map(_LAYOUT.fullmatch, text.split())))


def stands_for_items(before: Piece, after: Piece) -> bool:
    """Whether the elision is inside one pair of brackets, as in `run(..., shell=True)`."""
    if after.joint is not Joint.INLINE or not any(closer in after.needle for closer in b")]}"):
        return False
    ends_items = bool(after.commas_before) or after.needle[0] in b")]"
    return ends_items and (before.needle[-1] in b"([{" or bool(before.commas_after))


def is_balanced(hidden: bytes) -> bool:
    depth = 0
    for opener, closer in _STRING_OR_BRACKET.findall(hidden):
        depth += len(opener) - len(closer)
        if depth < 0:
            return False
    return depth == 0
