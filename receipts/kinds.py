"""Kinds of defect: what a CWE, a reviewer's category or a scanner's rule names. The tables are in `kinds.toml`."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

SECRET = "hardcoded_secret"
# A finding that lists more kinds than this would agree with whatever the scanner says.
MOST_KINDS = 3

_NOTHING: frozenset[str] = frozenset()
_CWE = re.compile(r"\bcwe[-_: ]?(\d{1,5})\b", re.IGNORECASE)
_CATEGORY_PARTS = re.compile(r"[/:,;.()|>]")
_NOT_A_LETTER = re.compile(r"[\W_]+")


@dataclass(frozen=True)
class KnownRule:
    kinds: frozenset[str]
    informative: bool  # it points at an import or at any use of an API, and reports no defect
    first_line_only: bool  # its region runs on past the code that it is about


@dataclass(frozen=True)
class Claim:
    """What kind of defect a finding says it is."""

    kinds: frozenset[str]  # what all of its fields agree on
    stated: frozenset[str]  # what its CWEs and category agree on, leaving its rule aside
    rule: str | None
    tool: str | None  # whose rule that is, where this is known
    doubt: str | None


@dataclass(frozen=True)
class _Tables:
    labels: dict[str, str]
    cwes: dict[int, frozenset[str]]
    categories: dict[str, frozenset[str]]
    rules: dict[str, dict[str, KnownRule]]
    rule_names: dict[str, dict[str, str]]


def of_finding(cwes: Iterable[int], category: str | None, rule: str | None) -> frozenset[str]:
    """A finding's kinds; none if it names only broad ones or contradicts itself."""
    return claim(tuple(cwes), category, rule).kinds


@lru_cache(maxsize=1024)
def claim(cwes: tuple[int, ...], category: str | None, rule: str | None) -> Claim:
    tool, key = _owner(rule or "")
    # A CWE in the category, as in "CWE-89: SQL injection", must agree with the words beside it like any other.
    by_cwe, by_category = of_cwes((*cwes, *map(int, _CWE.findall(category or "")))), _of_category(category or "")
    stated = by_cwe & by_category if by_cwe and by_category else by_cwe or by_category
    doubt = None
    if by_cwe and by_category and not stated:
        doubt = "the finding's CWE and category contradict each other"
    elif len(stated) > MOST_KINDS:
        doubt = f"the finding lists {len(stated)} kinds of defect"
    if doubt:
        return Claim(_NOTHING, _NOTHING, key, tool, doubt)
    known = known_rule(tool, key) if tool and key else None
    if known is None or known.informative:
        return Claim(stated, stated, key, tool, None)
    return Claim(known.kinds & stated if stated else known.kinds, stated, key, tool, None)


def of_cwes(cwes: Iterable[int]) -> frozenset[str]:
    """A CWE that is in no group and is not broad is a kind of its own."""
    table = _tables().cwes
    return _NOTHING.union(*(table.get(cwe, (f"CWE-{cwe}",)) for cwe in cwes if cwe > 0))


def _of_category(category: str) -> frozenset[str]:
    """Only whole names count, so `nosql injection` is not `sql injection`; `security/xss` has two names."""
    table = _tables().categories
    parts = [category, *_CATEGORY_PARTS.split(_CWE.sub("/", category))]
    return _NOTHING.union(*(table.get(_squeezed(part), ()) for part in parts))


def known_rule(tool: str, rule_id: str) -> KnownRule | None:
    return _tables().rules.get(tool_key(tool), {}).get(rule_key(tool, rule_id))


def tool_key(tool: str) -> str:
    return tool.strip().casefold()


def rule_key(tool: str, rule_id: str) -> str:
    """The same for every spelling of one of this tool's rules."""
    key = rule_id.strip().casefold()
    return _tables().rule_names.get(tool_key(tool), {}).get(key, key).casefold()


def label(kind: str) -> str:
    return _tables().labels.get(kind, kind)


def _owner(rule: str) -> tuple[str | None, str | None]:
    """The tool and key of a finding's rule, which may be spelled `B602`, `Bandit B602` or `bandit:B602`."""
    key = rule.strip().casefold()
    for tool, rules in _tables().rules.items():
        if key.startswith(tool) and key[len(tool) : len(tool) + 1] in (" ", ":", "/"):
            return tool, rule_key(tool, key[len(tool) + 1 :])
        if rule_key(tool, key) in rules:
            return tool, rule_key(tool, key)
    return None, key or None


def _squeezed(name: str) -> str:
    return _NOT_A_LETTER.sub("", name).casefold()


@cache
def _tables() -> _Tables:
    data = _load("kinds.toml")
    tables = _Tables({}, dict.fromkeys(data["broad_cwes"], _NOTHING), {}, {}, _load("rule_names.toml"))
    by_rule: dict[tuple[str, str], frozenset[str]] = {}
    for kind, entry in data["kinds"].items():
        tables.labels[kind] = entry["label"]
        for cwe in entry.get("cwes", ()):
            tables.cwes[cwe] = tables.cwes.get(cwe, _NOTHING) | {kind}
        for name in map(_squeezed, {kind, entry["label"], *entry.get("categories", ())}):
            tables.categories[name] = tables.categories.get(name, _NOTHING) | {kind}
        for tool, rule_ids in entry.get("rules", {}).items():
            for rule_id in rule_ids:
                by_rule[tool, rule_id] = by_rule.get((tool, rule_id), _NOTHING) | {kind}
    for tool, entry in data["tools"].items():
        by_rule |= {(tool, rule_id): _NOTHING for rule_id in entry["informative"]}
    for (tool, rule_id), kinds in by_rule.items():
        known = KnownRule(kinds, not kinds, rule_id in data["tools"][tool].get("first_line_only", ()))
        tables.rules.setdefault(tool, {})[rule_id.casefold()] = known
    return tables


def _load(name: str) -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name(name).read_text(encoding="utf-8"))
