"""What a repair must keep of a probe. It is read as text, since the probe to repair may not compile."""

import json
import re
from typing import Any

_ASSERTION = re.compile(r"\b(?:[aA]ssert\w*|expect|raises|fail|should)\b")
_IMPORT = re.compile(r"\s*(?:import|from)\b[^;]*+;?|[^(]*=\s*require\([^;]*+;?")

_STRING = r""""(?>[^"\\\n]|\\.)*+"|'(?>[^'\\\n]|\\.)*+'|`[^`]*+`"""
_LOADING = rf"\b(?:from|import|require)\s*+\(?\s*+(?:{_STRING}|\*)|\bsys\.path\.(?:insert|append)\([^\n;]*+"
_VALUE = rf"{_STRING}|(?<![\w$])\d[\w.]*+|\b(?:[Tt]rue|[Ff]alse|None|null|undefined|NaN)\b|\[\s*+\]|\{{\s*+\}}|[-+*/%]"
_IN_PYTHON = re.compile(rf"#[^\n]*+|{_LOADING}|({_VALUE})")
_IN_JAVASCRIPT = re.compile(rf"//[^\n]*+|{_LOADING}|({_VALUE})")
_AS_JSON = {"True": "true", "False": "false", "None": "null"}


def assertions_of(test: object) -> list[str] | None:
    """Each line that asserts, with those that continue it, and without layout. None for another form."""
    if not isinstance(test, str):
        return None
    found, depth, goes_on = list[str](), 0, False
    for line in test.split("\n"):
        continues = depth > 0 or (goes_on and line.lstrip().startswith("."))
        imported = _IMPORT.match(line)
        goes_on = continues or bool(_ASSERTION.search(line, imported.end() if imported else 0))
        if goes_on:
            found.append("".join(line.split()))
            depth = max(0, depth + sum(map(line.count, "([")) - sum(map(line.count, ")]")))
            depth += line.endswith("\\")
    return found


def values_of(probe: dict[str, Any]) -> list[str]:
    """Its literals and arithmetic in order, but for comments and what names a module."""
    arguments = [*probe.get("args", ()), *probe.get("kwargs", {}).values()]
    text = probe.get("script") or probe.get("test") or " ".join(json.dumps(it, ensure_ascii=False) for it in arguments)
    found = filter(None, (_IN_PYTHON if probe["language"] == "python" else _IN_JAVASCRIPT).findall(text))
    return [f'"{each[1:-1]}"' if each[0] in "\"'`" else _AS_JSON.get(each, "".join(each.split())) for each in found]
