"""How often gates are overridden.

A gate is one artifact's content under one rubric, however often it was scored. Plain scoring stores nothing, so there
is a rate only where some run was made with `--record`.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from typing_extensions import TypedDict

from worker.rubrics.scorecard import Gate

# One line of the log. It is stored, so a new key must be optional.
Entry = TypedDict(
    "Entry",
    {
        "at": str,
        "rubric": str,
        "artifact-ref": str,
        "artifact-digest": str,
        "score": int,
        "max-score": int,
        "status": Gate,
        # The dimensions that had a gap.
        "dimensions": list[str],
        # Null for a run that was not overridden.
        "reason": str | None,
        "recorded": bool,
    },
)


class Tally(TypedDict):
    name: str
    overrides: int


Rate = TypedDict(
    "Rate",
    {
        "rubric": str | None,
        "overrides": int,
        "gates": int,
        "blocked": int,
        "rate": float | None,
        "rate-of-blocked": float | None,
        "summary": str,
        "dimensions": list[Tally],
        "reasons": list[Tally],
    },
)


class Rates(TypedDict):
    log: str
    overall: Rate
    rubrics: list[Rate]
    warnings: list[str]


def rates_of(entries: Sequence[Entry]) -> tuple[Rate, list[Rate]]:
    """Over all rubrics, and for each."""
    by_rubric = defaultdict(list)
    for entry in entries:
        by_rubric[entry["rubric"]].append(entry)
    each = [_rate(name, its) for name, its in sorted(by_rubric.items())]
    overall = _rate(None, entries)
    if overall["rate"] is not None and (unrecorded := [rate["rubric"] or "" for rate in each if rate["rate"] is None]):
        overall["summary"] += f" That may be too high, since only overrides were recorded for {', '.join(unrecorded)}."
    return overall, each


def _rate(rubric: str | None, entries: Sequence[Entry]) -> Rate:
    overriding = [entry for entry in entries if entry["reason"] is not None]
    overrides, gates = len({*map(_gate, overriding)}), len({*map(_gate, entries)})
    blocked = len({_gate(entry) for entry in entries if entry["status"] == "BLOCK"})
    has_rate = any(entry["recorded"] for entry in entries)
    if has_rate:
        summary = f"Overridden: {overrides:,} of {gates:,} recorded gates ({overrides / gates:.1%})"
        summary += f", and of the {blocked:,} that blocked ({overrides / blocked:.1%})." if blocked else "."
    elif entries:
        summary = f"Overridden: {overrides:,}. Nothing but overrides was recorded, so there is no rate; use `--record`."
    else:
        summary = "Nothing is recorded."
    return {
        "rubric": rubric,
        "overrides": overrides,
        "gates": gates,
        "blocked": blocked,
        "rate": overrides / gates if has_rate else None,
        "rate-of-blocked": overrides / blocked if has_rate and blocked else None,
        "summary": summary,
        "dimensions": _tallies((id, entry) for entry in overriding for id in entry["dimensions"]),
        "reasons": _tallies((entry["reason"] or "", entry) for entry in overriding),
    }


def _gate(entry: Entry) -> tuple[str, str]:
    return entry["rubric"], entry["artifact-digest"]


def _tallies(named: Iterable[tuple[str, Entry]]) -> list[Tally]:
    counts = Counter(name for name, _ in dict.fromkeys((name, _gate(entry)) for name, entry in named))
    return [Tally(name=name, overrides=count) for name, count in counts.most_common()]
