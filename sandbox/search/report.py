"""What a search says of itself. The repository's code ran beside it, so nothing in it is trusted."""

import json
from dataclasses import dataclass

from sandbox.backends.channel import garbled
from sandbox.fault import brief
from sandbox.probe.reading import MAX_SCRIPT_BYTES
from sandbox.run import Run

_MOST_ENTRIES = 20
_TEXTS = ("stage", "missing", "error", "function", "lack", "hollow", "excuse")
_COUNTS = ("calls", "reached", "excused")


@dataclass(frozen=True)
class Report:
    # How far it got: `import`, `reading`, `calling` or `done`.
    stage: str
    # The module that the import lacked, and what the import raised.
    missing: str
    error: str
    # The function that holds the cited lines.
    function: str
    # What kept the nearest public function from being called.
    lack: str
    # Its list or dictionary that could only be empty, since nothing shows the items' type.
    hollow: str
    # Why an exception that did come through the cited lines proves nothing.
    excuse: str
    calls: int
    reached: int
    excused: int
    seconds: float
    public: bool
    entries: tuple[str, ...]
    script: str
    limit: str | None

    def tried(self) -> dict[str, object]:
        counts = {name: getattr(self, name) for name in _COUNTS}
        return {"seconds": self.seconds, **counts, "entry_points": list(self.entries)}


def read_report(run: Run) -> Report:
    """Raises `Fault`."""
    try:
        facts = json.loads(run.returned or '{"stage": "import"}')
        script = str(facts.get("script", ""))
        return Report(
            **{name: brief(facts.get(name, ""), 200) for name in _TEXTS},  # type: ignore[arg-type]
            **{name: int(facts.get(name, 0)) for name in _COUNTS},  # type: ignore[arg-type]
            seconds=int(facts.get("seconds", 0) * 100) / 100,
            public=facts.get("public") is True,
            entries=tuple(brief(name, 80) for name in facts.get("entries", [])[:_MOST_ENTRIES]),
            script=script if script.isprintable() and len(script.encode()) <= MAX_SCRIPT_BYTES else "",
            limit=run.limit,
        )
    except (ValueError, TypeError, AttributeError, LookupError, OverflowError, RecursionError):
        raise garbled() from None
