"""A result for a person at a terminal: the findings that matter most first, and the verdict last, by the prompt."""

import json
import textwrap
from collections import Counter
from collections.abc import Iterator
from typing import Any

from rich.text import Text

from worker.formats.terminal import counted, inert, one_line
from worker.model.result import JudgedFinding, Replay, Reproduction, Result
from worker.model.witness import TIERS, Tier

_TIER_STYLES: dict[Tier, str] = {
    "MODEL": "bold bright_black",
    "GROUNDED": "bold blue",
    "REPRODUCED": "bold magenta",
    "VERIFIED": "bold green",
}
_SEVERITY_STYLES = {"critical": "red", "warning": "yellow", "info": "dim"}
_DISPOSITIONS = ("posted", "aggregated", "merged", "suppressed", "dropped")
_EARNED = {"matched", "reproduced", "verified", "introduced", "fixes"}
_UNTRIED = {"no_quote", "not_run", "pending", None}
_INDENT = " " * 12
_LABEL_WIDTH = 12
_TITLE_LENGTH = 200


def render(result: Result, width: int) -> Iterator[Text]:
    for finding in sorted(result["findings"], key=_rank):
        yield Text("\n").join([*_finding(finding, width), Text()])
    notes = [
        *(("Receipt", receipt["reason"], "green") for receipt in result["receipts"] if receipt["accepted"]),
        *(("Warning", warning, "yellow") for warning in result["warnings"]),
        *(
            ("Not checked", ": ".join(filter(None, [gap["finding"], gap["reason"]])), "yellow")
            for gap in result["gaps"]
        ),
    ]
    for label, note, style in notes:
        yield _hanging(Text(label.ljust(len(_INDENT)), style), note, width)
    if notes:
        yield Text()
    yield _verdict(result)
    yield _counts(result["findings"])


def render_replay(replay: Replay, width: int) -> Iterator[Text]:
    evidence = replay["evidence"]
    yield from _reproduction(replay["reproduction"], [evidence], width)
    where = ", ".join(filter(None, [evidence["backend"], evidence["image_digest"], evidence["runtime"]]))
    as_before = "as before" if replay["same_image"] else "which is not where the proof first ran"
    yield _step("ran on", None, f"{where}, {as_before}.", width)
    yield Text()
    verdict = ("still holds.", "bold green") if replay["holds"] else ("does not hold now.", "bold red")
    yield Text.assemble(f"The proof of {one_line(replay['finding'])} ", verdict)


def _rank(finding: JudgedFinding) -> tuple[int, int, int]:
    severity = list(_SEVERITY_STYLES).index(finding["severity"])
    return _DISPOSITIONS.index(finding["disposition"]), severity, -TIERS.index(finding["tier"])


def _finding(finding: JudgedFinding, width: int) -> Iterator[Text]:
    title = textwrap.shorten(one_line(finding["title"] or finding["body"] or ""), _TITLE_LENGTH, placeholder="...")
    yield _hanging(Text(finding["tier"].ljust(len(_INDENT)), _TIER_STYLES[finding["tier"]]), title, width, "bold")
    severity = finding["severity"] + ", blocking" * finding["blocking"]
    yield Text.assemble(
        _INDENT,
        (one_line(_place(finding)), "cyan"),
        "  ",
        (severity, _SEVERITY_STYLES[finding["severity"]]),
        (f"  [{finding['id']}]", "dim"),
    )
    grounding, reproduction, verification = finding["grounding"], finding["reproduction"], finding["verification"]
    yield _step("quote", grounding["outcome"], grounding["reason"], width)
    if nearest := grounding["nearest"]:
        yield from _code(nearest["text"], nearest["line"])
    if finding["disposition"] != "dropped":
        proofs = [witness["evidence"] for witness in finding["witnesses"] if witness["tier"] == "REPRODUCED"]
        yield from _reproduction(reproduction, proofs, width)
        yield _step("receipt", verification["outcome"], verification["reason"], width)
    if finding["disposition"] != "posted":
        label = Text(f"{_INDENT}{finding['disposition'].ljust(_LABEL_WIDTH)}", "yellow")
        yield _hanging(label, finding["decision"]["reason"], width)


def _reproduction(reproduction: Reproduction, proofs: list[dict[str, Any]], width: int) -> Iterator[Text]:
    yield _step("probe", reproduction["outcome"], reproduction["reason"], width)
    # The tier says that the probe's claim holds, not that it is a fair one, so the reader must see the probe.
    for proof in proofs:
        yield from _code(_program(proof["probe"]), 1)
    # An older service sends neither reason.
    if reason := reproduction.get("origin_reason"):
        yield _step("base", reproduction["origin"], reason, width)
    if reason := reproduction.get("fix_reason"):
        yield _step("fix", reproduction["fix"], reason, width)


def _program(probe: dict[str, Any]) -> str:
    if "call" not in probe:
        return str(probe.get("script") or probe["test"])
    named = [("", value) for value in probe["args"]] + [(f"{key}=", value) for key, value in probe["kwargs"].items()]
    return f"{probe['call']}({', '.join(key + json.dumps(value, ensure_ascii=False) for key, value in named)})"


def _place(finding: JudgedFinding) -> str:
    place = finding["anchor"] or finding["cited"]
    first, last = place["line"], place["end_line"]
    lines = "" if first is None else f":{first}" if last in (None, first) else f":{first}-{last}"
    return f"{place['path']}{lines}{' (deleted)' * (place['side'] == 'LEFT')}"


def _step(name: str, outcome: str | None, reason: str, width: int) -> Text:
    mark, style = ("+", "green") if outcome in _EARNED else ("-", "dim") if outcome in _UNTRIED else ("x", "yellow")
    label = Text(f"{_INDENT}{mark} {name}".ljust(len(_INDENT) + _LABEL_WIDTH), style)
    return _hanging(label, reason, width, "dim" if outcome in _UNTRIED else "")


def _code(code: str, first_line: int) -> Iterator[Text]:
    rows = textwrap.dedent(inert(code)).rstrip().split("\n")
    for number, row in enumerate(rows, first_line):
        yield Text.assemble((f"{_INDENT}{number:>{_LABEL_WIDTH + 3}} | ", "dim"), row.expandtabs(4))


def _hanging(label: Text, words: str, width: int, style: str = "") -> Text:
    """Wrapped beside the label. A path or a command's flag is never broken, so that it can be copied."""
    rows = textwrap.wrap(one_line(words), max(width - len(label), 40), break_long_words=False, break_on_hyphens=False)
    return Text.assemble(label, (f"\n{' ' * len(label)}".join(rows), style))


def _verdict(result: Result) -> Text:
    if result["status"] == "failed":
        return Text.assemble(("Failed. ", "bold red"), one_line(result["error"] or ""))
    if result["status"] == "pending":
        return Text.assemble(("Pending. ", "bold yellow"), "Work is still owed, so tiers may yet rise.")
    unchecked = "" if result["complete"] else f" {counted(len(result['gaps']), 'thing')} could not be checked."
    if blocking := sum(finding["blocking"] for finding in result["findings"]):
        return Text.assemble(("Request changes. ", "bold red"), f"{counted(blocking, 'blocking finding')}.{unchecked}")
    return Text.assemble(("Approve. ", "bold green"), f"No finding blocks.{unchecked}")


def _counts(findings: list[JudgedFinding]) -> Text:
    tiers = Counter(finding["tier"] for finding in findings)
    by_tier = Text(", ").join(Text(f"{tiers[tier]:,} {tier}", _TIER_STYLES[tier]) for tier in reversed(TIERS))
    posted = sum(finding["disposition"] == "posted" for finding in findings)
    return Text.assemble(f"{counted(len(findings), 'finding')}, {posted:,} posted: ", by_tier)
