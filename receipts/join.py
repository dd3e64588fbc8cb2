"""The rule by which a scanner's result verifies a finding. Pure: no file, clock or setting has a say.

All of these must hold:

1. The signer is trusted for this repository, and the receipt names it.
2. The scan is of the review's head, or of a merge commit with that head as a parent, and the file's blob is the same.
3. The anchor is certain, and the result lies on its lines or in the same simple statement.
4. It is the same kind of defect: the finding's rule is the result's, or their kinds agree.
5. The result is live.

`admit` checks what 1 and 2 ask of a whole review; `join` checks the rest for one finding of an admitted review.
"""

from collections.abc import Iterator
from urllib.parse import quote

from receipts import causes, kinds
from receipts.defect import Defect, Lines, Place
from receipts.fields import printable
from receipts.outcomes import Match, Miss, lines_text
from receipts.receipt import Receipt, Refused
from receipts.results import FileResults, Result
from receipts.rules import Rule

__all__ = ["Defect", "Match", "Miss", "Place", "admit", "join"]

# A finding that cites more lines than this would catch whatever lies in them.
WIDEST_PLACE = 80
# A region may reach beyond the finding's statements only if it is this short, as `except ...: pass` is.
WIDEST_REGION = 10
# How far to look for the same defect on other lines. It only words a miss.
NEARBY = 20


def admit(receipt: Receipt, repository: str | None, head: str | None) -> Refused | None:
    """None if the receipt may serve a review of `head`. A review that names no repository is pinned by its head."""
    # 1. A `Receipt` exists only once a key that is trusted for the repository that it names has verified it.
    if repository is not None and repository.lower() != receipt.repository.lower():
        reason = (
            f"The receipt is for {receipt.repository}, not {printable(repository)}; "
            "sign the scan with this repository's name in `--repository`."
        )
        return Refused("other_repository", reason, receipt.repository)
    # 2. The commit.
    if head is None:
        reason = "The review is of no git commit, so no scan can be tied to it; check a git checkout."
        return Refused("no_commit", reason, receipt.repository)
    if head.lower() not in receipt.heads:
        reason = (
            f"The scan is of another commit, {receipt.commit[:12]}; "
            f"scan and sign the review's head, {head[:12]}, or a merge of it."
        )
        return Refused("other_commit", reason, receipt.repository)
    return None


def join(receipt: Receipt, defect: Defect) -> Match | Miss:
    # 3. The anchor is certain. A related place cannot make up for one that is not.
    if not defect.places or not _is_certain(defect.places[0]):
        return _uncertain(defect.places[0] if defect.places else None)
    claim = kinds.claim(defect.cwes, defect.category, defect.rule)
    misses = []
    for number, place in enumerate(defect.places):
        if _is_certain(place):
            for outcome in _at_place(receipt, claim, place, related=number > 0):
                if isinstance(outcome, Match):
                    return outcome
                misses.append(outcome)
    return max(misses, key=lambda miss: miss.closeness)


def _at_place(receipt: Receipt, claim: kinds.Claim, place: Place, related: bool) -> Iterator[Match | Miss]:
    """An outcome for each result on the place's lines, or one miss if there is none."""
    scanned = receipt.arranged.by_path.get(place.path)
    if scanned is None:
        yield _nothing_in_file(receipt, place)
        return
    # 2. The blob.
    if place.blob is None or place.blob not in (scanned.file.blob, scanned.file.committed_blob):
        reason = f"The {printable(place.path)} that was scanned differs from the review's; scan the head as committed."
        yield Miss("file_differs", reason)
        return
    # 3. The lines.
    pieces = _pieces(place)
    if any(_length(piece) > WIDEST_PLACE for piece in pieces):
        reason = f"The finding cites more than {WIDEST_PLACE} lines; quote or cite the statement that has the defect."
        yield Miss("range_too_wide", reason)
        return
    candidates = [(result, piece) for piece in pieces for result in scanned.overlapping(*piece)]
    if not candidates:
        yield _nothing_on_lines(scanned, claim, (pieces[0][0], pieces[-1][1]))
    for result, piece in candidates:
        lines = (result.line, result.end_line)
        # 4. The kind.
        if not _agrees(claim, result.rule):
            yield _disagreement(claim, result)
        # 5. The result is live, and has a real place. Which causes apply was settled as the SARIF was read.
        elif result.cause:
            yield Miss(
                "result_unusable", f"{result.rule} is on {lines_text(lines)} but is {causes.words(result.cause)}."
            )
        # 3. The region is this code and not merely code that contains it.
        elif not _is_same_code(lines, piece, place.functions):
            reason = f"{result.rule} spans {lines_text(lines)}, a whole function or block, so it is not the same code."
            yield Miss("region_too_wide", reason)
        else:
            kind = min(result.rule.kinds & claim.kinds or result.rule.kinds, default=None)
            yield Match(receipt, result, place.path, place.blob, kind, _names(claim, result.rule), related)


def _is_certain(place: Place) -> bool:
    return place.certain and place.side == "RIGHT" and place.line is not None


def _pieces(place: Place) -> list[Lines]:
    """The lines on which a result counts. In a very long statement, such as a table, only the finding's own do."""
    first = place.line or 0
    last = max(place.end_line or first, first)
    return [
        piece if _length(piece) <= WIDEST_PLACE else (max(piece[0], first), min(piece[1], last))
        for piece in place.pieces or [place.span or (first, last)]
    ]


def _is_same_code(region: Lines, piece: Lines, functions: tuple[Lines, ...]) -> bool:
    # By lines alone, a function on one line cannot be told from the call in it.
    if any(region[0] <= first < last <= region[1] for first, last in functions):
        return False
    starts_here, ends_here = (piece[0] <= line <= piece[1] for line in region)
    return (starts_here and ends_here) or ((starts_here or ends_here) and _length(region) <= WIDEST_REGION)


def _agrees(claim: kinds.Claim, rule: Rule) -> bool:
    if not _names(claim, rule):
        return not claim.kinds.isdisjoint(rule.kinds)
    # The same rule is enough, unless the finding also states a kind that the rule does not report.
    if claim.doubt:
        return False
    if rule.known and rule.known.informative:
        return not claim.stated
    reported = rule.kinds | kinds.of_cwes(rule.cwes)  # a reviewer may have copied the scanner's own tag
    return not claim.stated or not reported or not claim.stated.isdisjoint(reported)


def _names(claim: kinds.Claim, rule: Rule) -> bool:
    """Whether the finding's rule is this one. An id that is known to be one tool's is not another's."""
    if not claim.rule or claim.rule != kinds.rule_key(rule.tool.name, rule.id):
        return False
    return claim.tool is None or claim.tool == kinds.tool_key(rule.tool.name)


def _length(lines: Lines) -> int:
    return lines[1] - lines[0] + 1


# What follows only words a miss.


def _uncertain(anchor: Place | None) -> Miss:
    if anchor and anchor.side == "LEFT":
        reason = "The finding is about deleted lines, which a scan of the head cannot see."
    else:
        reason = "The finding's place is not certain; quote the code exactly and cite its line."
    return Miss("anchor_uncertain", reason)


def _nothing_in_file(receipt: Receipt, place: Place) -> Miss:
    name, path = place.path.rpartition("/")[2], printable(place.path)
    if not receipt.arranged.ambiguous_names.isdisjoint((name, quote(name, errors="replace"))):
        reason = f"The scan has results at a path that may be {path} or another file; sign it again with `--root`."
        return Miss("ambiguous_path", reason)
    return Miss("no_result_in_file", f"The scan has no result in {path}.")


def _nothing_on_lines(scanned: FileResults, claim: kinds.Claim, lines: Lines) -> Miss:
    nearby = scanned.overlapping(lines[0] - NEARBY, lines[1] + NEARBY)
    if same := [result for result in nearby if not result.cause and _agrees(claim, result.rule)]:
        nearest = min(same, key=lambda result: abs(result.line - lines[0]))
        reason = f"{nearest.rule} reports this kind of defect at line {nearest.line}, but in another statement."
        return Miss("other_lines", reason)
    return Miss(
        "no_result_on_lines", f"The scan has no result on {lines_text(lines)} of {printable(scanned.file.path)}."
    )


def _disagreement(claim: kinds.Claim, result: Result) -> Miss:
    rule = result.rule
    here = f"{rule} is on {lines_text((result.line, result.end_line))}"
    if claim.doubt:
        return Miss("unclear_kind", f"{here}, but {claim.doubt}; name one kind of defect.")
    if claim.stated and not claim.kinds:
        return Miss(
            "unclear_kind", f"{here}, but the finding's rule is for another kind of defect than it names; fix one."
        )
    if not claim.kinds:
        if claim.rule:
            return Miss("other_kind", f"{here} but is not the finding's rule; give the finding a `cwe`.")
        return Miss(
            "no_kind", f"{here}, but the finding names no kind of defect; give it a `cwe`, `category` or `rule`."
        )
    if rule.known and rule.known.informative:
        return Miss("informative_rule", f"{here} but only points at code to look at, and reports no defect.")
    if not rule.kinds:
        return Miss(
            "other_kind", f"{here} but names no kind of defect; give the finding that `rule` if it is the same."
        )
    theirs, ours = (" or ".join(map(kinds.label, sorted(each))) for each in (rule.kinds, claim.kinds))
    return Miss("other_kind", f"{here} but is another kind of defect: {theirs}, not {ours}.")
