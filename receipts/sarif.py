"""A tolerant walk over SARIF 2.1.0, which keeps of each result only what the join needs.

Scanners break the schema in many small ways, so a result that cannot be read is counted and the others go on.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from receipts import limits
from receipts.causes import Cause
from receipts.errors import LimitError, ReceiptError
from receipts.fields import item, mapping, printable, sequence, text, whole_number
from receipts.rules import Rule, RunRules, Tool
from receipts.statement import Reference

# First line, last line, rule, message, and the cause for which the result cannot verify. A plain tuple, because there
# may be 500,000 of them and a review asks about few.
Row = tuple[int, int, Rule, str, Cause | None]

_SUBJECT = "The SARIF file"
_REMEDY = "have the scanner write SARIF 2.1.0"
# A result with none of these is live and is described by its rule alone, which spares most results two calls.
_QUALIFIERS = frozenset({"baselineState", "kind", "properties", "suppressions", "taxa"})


@dataclass
class Scan:
    tools: list[Tool] = field(default_factory=list)
    results: int = 0
    rows: dict[Reference, list[Row]] = field(default_factory=dict)
    # Results that have no row, because they name no line of any file.
    unplaced: Counter[str] = field(default_factory=Counter)
    # Each run's `originalUriBaseIds`.
    bases: list[dict[str, Any]] = field(default_factory=list)


def read(data: bytes, *, check_nesting: bool = False) -> Scan:
    """Raises ReceiptError if the file as a whole is not SARIF or is past a limit."""
    scan = Scan()
    with limits.collector_paused():
        runs = _runs(data, check_nesting)
        scan.results = sum(len(sequence(run.get("results"))) for run in runs)
        if scan.results > limits.RESULTS:
            raise LimitError(f"{_SUBJECT} has more than {limits.RESULTS:,} results; {limits.SPLIT_THE_SCAN}.")
        # Each run is freed as it is read, so the collector never meets the parsed document.
        runs.reverse()
        while runs:
            _read_run(runs.pop(), scan)
    scan.tools = list(dict.fromkeys(scan.tools))
    return scan


def _runs(data: bytes, check_nesting: bool) -> list[dict[str, Any]]:
    limits.check_size(len(data), limits.SARIF_BYTES, _SUBJECT)
    if not data or data.isspace():
        raise ReceiptError(f"{_SUBJECT} is empty; check that the scanner ran, and sign only a file that it wrote to.")
    try:
        document = mapping(limits.load_json(data, _SUBJECT))
    except ValueError as error:
        raise ReceiptError(f"{_SUBJECT} is not valid JSON ({error}); {_REMEDY} and nothing else to it.") from None
    if "payload" in document and "signatures" in document:
        raise ReceiptError("This file is a receipt already; sign the scanner's SARIF instead.")
    if not isinstance(document.get("runs"), list):
        raise ReceiptError(f"This file is JSON but not SARIF, for it has no list of `runs`; {_REMEDY}.")
    version = text(document.get("version"))
    if version and not version.startswith("2.1"):
        raise ReceiptError(f"{_SUBJECT} is of version {printable(version, 40)}; {_REMEDY}.")
    if check_nesting:
        limits.check_nesting(document, _SUBJECT)
    return [mapping(run) for run in document["runs"]]


def _read_run(run: dict[str, Any], scan: Scan) -> None:
    number, rules = len(scan.bases), RunRules(run)
    scan.bases.append(mapping(run.get("originalUriBaseIds")))
    scan.tools.append(rules.tool)
    seen_rules, run_cause = rules.by_id, Cause.WRITTEN_BY_PROOFTIER if rules.by_prooftier else None
    previous: object = None
    rows: list[Row] | None = None
    for result in sequence(run.get("results")):
        try:
            physical = result["locations"][0]["physicalLocation"]
            artifact = physical["artifactLocation"]
        except (LookupError, TypeError):
            scan.unplaced[Cause.NO_FILE] += 1
            continue
        try:
            region = physical["region"]
            line = region["startLine"]
        except (LookupError, TypeError):
            line = None
        if type(line) is not int:
            line = whole_number(line) or 0
        if line < 1:
            scan.unplaced[Cause.NO_LINE] += 1
            continue
        # Scanners report file by file.
        if artifact != previous:
            previous, reference = artifact, _reference(number, run, mapping(artifact))
            rows = None if reference is None else scan.rows.setdefault(reference, [])
        if rows is None:
            scan.unplaced[Cause.NO_FILE] += 1
            continue

        rule_id, cause = result.get("ruleId"), run_cause
        if type(rule_id) is str and rule_id and rule_id in seen_rules and _QUALIFIERS.isdisjoint(result):
            rule = seen_rules[rule_id]
        else:
            rule = rules.of(result)
            cause = cause or _not_live(result) or (None if rule.id or rule.kinds else Cause.NO_RULE)
        end_line = _last_line(region, line, rule) if "endLine" in region else line
        if end_line == 1 and not cause and _is_placeholder(region, rule):
            cause = Cause.WHOLE_FILE
        try:
            message = result["message"]["text"]
        except (LookupError, TypeError):
            message = ""
        rows.append((line, end_line, rule, message if type(message) is str else "", cause))


def _reference(number: int, run: dict[str, Any], artifact: dict[str, Any]) -> Reference | None:
    uri, base = text(artifact.get("uri")), text(artifact.get("uriBaseId"))
    listed = item(run.get("artifacts"), artifact.get("index"))
    location = mapping(listed.get("location"))
    # As with rules, what is spelled out wins over an index.
    if location and uri in ("", location.get("uri")):
        if item(run.get("artifacts"), listed.get("parentIndex")):
            return None  # a member of an archive
        uri, base = text(location.get("uri")), base or text(location.get("uriBaseId"))
    return Reference(number, base, uri) if uri else None


def _not_live(result: dict[str, Any]) -> Cause | None:
    if suppressions := result.get("suppressions"):
        entries = suppressions if isinstance(suppressions, list) else [suppressions]
        if any(mapping(entry).get("status") != "rejected" for entry in entries):
            return Cause.SUPPRESSED
    # "review" and "open" mean that the scanner could not decide, which is no agreement either.
    if result.get("kind") not in (None, "fail"):
        return Cause.NOT_A_FAILURE
    if result.get("baselineState") not in (None, "new", "unchanged", "updated"):
        return Cause.ABSENT
    if "prooftier" in mapping(result.get("properties")):
        return Cause.WRITTEN_BY_PROOFTIER
    return None


def _last_line(region: dict[str, Any], line: int, rule: Rule) -> int:
    end_line = whole_number(region["endLine"])
    if end_line is None or end_line <= line or (rule.known and rule.known.first_line_only):
        return line
    # A region's end is exclusive: one that stops before the first column has nothing on that line.
    return end_line - 1 if whole_number(region.get("endColumn")) == 1 else end_line


def _is_placeholder(region: dict[str, Any], rule: Rule) -> bool:
    """Whether a region on line 1 stands for the file, as scanners write it for viewers that demand a line."""
    column, end_line, end_column = (whole_number(region.get(name)) for name in ("startColumn", "endLine", "endColumn"))
    if column is not None and column > 1:
        return False
    if end_column is None:
        return rule.known is None  # the rules in the table are all about a piece of code
    return end_column <= 1 and (end_line is None or end_line <= 1)
