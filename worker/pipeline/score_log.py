"""The log of overrides: one JSON object a line, only ever appended to."""

import fcntl
import json
import os
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from pydantic import TypeAdapter

from worker.model.environment import DataSettings, read_environment
from worker.model.errors import BadInput
from worker.rubrics.overrides import Entry
from worker.rubrics.scorecard import Scorecard

_NAMED_LINES = 20


def default_log() -> Path:
    return read_environment(DataSettings).data / "overrides.jsonl"


def entry_of(card: Scorecard, reason: str | None, recorded: bool) -> Entry:
    return {
        "at": datetime.now(UTC).isoformat(timespec="seconds"),
        "rubric": card["rubric"],
        "artifact-ref": card["artifact-ref"],
        "artifact-digest": card["artifact-digest"],
        "score": card["score"],
        "max-score": card["max-score"],
        "status": card["status"],
        "dimensions": [*dict.fromkeys(gap["dimension"] for gap in card["gaps"])],
        "reason": reason,
        "recorded": recorded,
    }


def append(log: Path, entry: Entry) -> None:
    """The line is on disk when this returns. Raises OSError."""
    log.parent.mkdir(parents=True, exist_ok=True)
    with log.open("a+b") as stream:
        fcntl.flock(stream, fcntl.LOCK_EX)
        size = os.fstat(stream.fileno()).st_size
        # A writer that died in mid-line must not take this line with it.
        is_torn = size > 0 and os.pread(stream.fileno(), 1, size - 1) != b"\n"
        stream.write(b"\n" * is_torn + json.dumps(entry).encode() + b"\n")
        stream.flush()
        os.fsync(stream.fileno())


def read_log(log: Path) -> tuple[list[Entry], list[str]]:
    """The entries, and a warning that names the lines which are none."""
    try:
        with log.open("rb") as stream:
            fcntl.flock(stream, fcntl.LOCK_SH)
            entries, torn = _entries(stream)
    except OSError as error:
        raise BadInput("unreadable_file", f"Cannot read {log} ({error.strerror}); check the path.") from None
    warnings = [f"Line {number} of {log} is torn or is no entry, and is skipped." for number in torn[:_NAMED_LINES]]
    if len(torn) > _NAMED_LINES:
        warnings.append(f"So are {len(torn) - _NAMED_LINES:,} more lines.")
    return entries, warnings


def _entries(lines: Iterable[bytes]) -> tuple[list[Entry], list[int]]:
    shape, entries, torn = TypeAdapter(Entry), [], []
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                entries.append(shape.validate_python(json.loads(line)))
        except (ValueError, RecursionError):
            torn.append(number)
    return entries, torn
