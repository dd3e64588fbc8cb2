"""Telling a comment's prose from code that was commented out. In doubt, it is code."""

import re
from itertools import groupby

from grounding.syntax.grammars import kinds

_LEAST_WORDS = 3
_OPERATOR_WORDS = kinds("and or not in is as if else unless instanceof")
# What begins a statement, a declaration or a shell command.
_STARTERS = kinds(
    "abstract alias assert async await break case catch cd chmod chown class const continue cp curl def default defer "
    "define del delete do echo elif else elsif end endif enum eval except exec exit export extends extern final "
    "finally fn for foreach from fun func function git global go goto if ifdef ifndef impl import include interface "
    "internal let local loop match mkdir mod module mv namespace new nonlocal not npm object override package pass "
    "pip pragma print private protected pub public puts raise require rescue return rm set source static struct sudo "
    "switch throw trait try type typedef undef unless unsafe until use using val var void when while with yield "
    "bool boolean char double float int long short signed unsigned "
    "ADD ALTER CMD COPY CREATE DELETE DROP ENV EXPOSE FROM GRANT INSERT RUN SELECT UPDATE USER WHERE"
)
_KEYWORDS = _STARTERS | _OPERATOR_WORDS | kinds("None True False nil null true false mut then throws implements of")
# Words that prose has and statements do not.
_ENGLISH = kinds(
    "the an to we it its that these those be been are was were will would should must can cannot may has have does "
    "there here but because so which by on at no you they only also"
)
_STRING = re.compile(r'"[^"\n]*"|(?<![^\Wbfr])\'[^\'\n]*\'(?!\w)')
_WORD = re.compile(r"[(`*]*([^\W\d_]+(?:['\u2019/-][^\W\d_]+)*)[`*)]*[.,:;!?]*\)?")
_STATEMENT = re.compile(r"\s*(?:[\w$@.>:\[\]*-]+[ ,]+){0,3}?[\w$@.>\[\]*-]+ ?(?:[-+*/|&:]?=(?!=)|\(.*[(){,;:]\s*$)")
_CODE_MARK = re.compile(r"[={}\[\]<>|&$]|\w\(|\w\.\w|;\s*$|(?<!\S)--?\w")
_UNSPACED_SCRIPT = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]{2}")


def is_prose(text: bytes) -> bool:
    written = _STRING.sub('""', text[:1_000].decode(errors="replace").strip())
    first_line = written.partition("\n")[0][:200]
    # None stands for anything that is not a plain word.
    words = [found[1] if (found := _WORD.fullmatch(item)) else None for item in written.split()]
    plain = [word for word in words if word]
    english = sum(word.lower() in _ENGLISH for word in plain)
    if len(plain) < _LEAST_WORDS:
        return len(_UNSPACED_SCRIPT.findall(written)) >= _LEAST_WORDS and not _CODE_MARK.search(written)
    runs = groupby(words, key=lambda word: word is not None and word not in _KEYWORDS)
    longest = max((len(list(run)) for is_name, run in runs if is_name), default=0)
    if _STATEMENT.match(first_line) and _CODE_MARK.search(first_line):
        return english >= 2 and longest >= _LEAST_WORDS
    if words[0] in _STARTERS:
        return (english > 0 and longest >= 2) or (longest > _LEAST_WORDS and not _CODE_MARK.search(written))
    if _CODE_MARK.search(written):
        return longest >= _LEAST_WORDS or (english > 0 and longest >= 2)
    return longest >= 2 or english > 0 or not _OPERATOR_WORDS.issuperset(_KEYWORDS.intersection(plain))
