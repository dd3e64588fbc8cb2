"""Telling a comment's prose from code that was commented out. In doubt, it is code."""

import re
from itertools import groupby

from grounding.syntax.grammars import kinds

_LEAST_WORDS = 3
_OPERATOR_WORDS = kinds("and or not in is as if else unless instanceof")
# What begins a declaration or a command, in which bare words follow each other as they do in prose.
_DECLARERS = kinds(
    "abstract alias cd chmod chown const cp curl define echo exec export extern final git ifdef ifndef internal local "
    "mkdir mv npm override pip pragma private protected public puts rm static struct sudo type typedef undef var "
    "bool boolean char double float int long short signed unsigned void "
    "ADD ALTER CMD COPY CREATE DELETE DROP ENV EXPOSE FROM GRANT INSERT RUN SELECT UPDATE USER WHERE"
)
_STARTERS = _DECLARERS | kinds(
    "assert async await break case catch class continue def defer del delete do elif else elsif end enum except exit "
    "extends finally fn for foreach from fun func function global go goto if impl import include interface let match "
    "module namespace new nonlocal package pass print pub raise require rescue return switch throw trait try unless "
    "until use using val when while with yield"
)
_KEYWORDS = _STARTERS | _OPERATOR_WORDS | kinds("None True False nil null true false mut then throws implements")
# Words that prose has and statements do not.
_ENGLISH = kinds(
    "the an of to we it its that these those be been are was were will would should must can cannot may has have does "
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
        needed = _LEAST_WORDS + 1 if words[0] in _DECLARERS else 2
        return (english > 0 and longest >= 2) or (longest >= needed and not _CODE_MARK.search(written))
    if _CODE_MARK.search(written):
        return longest >= _LEAST_WORDS or (english > 0 and longest >= 2)
    return longest >= 2 or english > 0 or not _OPERATOR_WORDS.issuperset(_KEYWORDS.intersection(plain))
