"""A scan's results by repository file, ready to be looked up by line."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import NamedTuple

from receipts.causes import Cause
from receipts.rules import Rule
from receipts.sarif import Row, Scan
from receipts.statement import Reference, ScannedFile

_LINE, _CAUSE = itemgetter(0), itemgetter(4)
# Longer regions are rare and are kept apart, so that one of them does not slow every look-up in its file.
_SHORT_REGION = 20


class Result(NamedTuple):
    line: int
    end_line: int
    rule: Rule
    message: str
    cause: Cause | None


@dataclass(frozen=True)
class FileResults:
    file: ScannedFile
    rows: list[Row]

    def overlapping(self, first: int, last: int) -> list[Result]:
        short, reach, long = self._index
        near = short[bisect_left(short, first - reach, key=_LINE) : bisect_right(short, last, key=_LINE)]
        return [Result(*row) for row in near + long if row[0] <= last and row[1] >= first]

    @cached_property
    def _index(self) -> tuple[list[Row], int, list[Row]]:
        short = sorted([row for row in self.rows if row[1] - row[0] <= _SHORT_REGION], key=_LINE)
        long = [row for row in self.rows if row[1] - row[0] > _SHORT_REGION]
        return short, max((row[1] - row[0] for row in short), default=0), long


@dataclass(frozen=True)
class Results:
    by_path: Mapping[str, FileResults]
    unusable: Mapping[str, int]
    # The last parts of the URIs that fit several files, to tell a finding in such a file why it has no match.
    ambiguous_names: frozenset[str]


def arrange(scan: Scan, files: Mapping[Reference, ScannedFile | str]) -> Results:
    """Put each result under the file that was recorded for it at signing."""
    by_path: dict[str, FileResults] = {}
    unusable, ambiguous = Counter(scan.unplaced), set()
    for reference, rows in scan.rows.items():
        file = files.get(reference, Cause.FILE_NOT_FOUND)
        if isinstance(file, str):
            unusable.update(row[4] or file for row in rows)
            if file == Cause.AMBIGUOUS_PATH:
                ambiguous.add(reference.uri.replace("\\", "/").rpartition("/")[2])
            continue
        rows = _held_to(file, rows)
        unusable.update(filter(None, map(_CAUSE, rows)))
        if file.path not in by_path:
            by_path[file.path] = FileResults(file, [])
        if by_path[file.path].file != file:
            raise ValueError("it describes one file in two ways")
        by_path[file.path].rows.extend(rows)
    return Results(by_path, {str(cause): count for cause, count in unusable.most_common()}, frozenset(ambiguous))


def _held_to(file: ScannedFile, rows: list[Row]) -> list[Row]:
    """Mark the results whose lines cannot be lines of this file as git numbers them."""
    # In a notebook, scanners count from the start of each cell.
    agreed = 0 if file.path.endswith(".ipynb") else file.lines if file.stray_break is None else file.stray_break

    def cause(line: int, end_line: int) -> Cause | None:
        if line > agreed:
            return Cause.PAST_THE_END if agreed == file.lines else Cause.LINES_DIFFER
        return Cause.WHOLE_FILE if line == 1 and end_line >= file.lines > 1 else None

    return [
        row if row[4] or 1 < row[0] <= agreed else (row[0], row[1], row[2], row[3], cause(row[0], row[1]))
        for row in rows
    ]
