"""Python probes."""

from collections.abc import Mapping
from functools import cache

from sandbox.languages.interface import Cited
from sandbox.languages.parcel import parcel
from sandbox.probe import Probe
from sandbox.tree import Tree

# In the order that they import each other. Every run's process loads the first group; process 1 loads the second.
_RUNNER = (
    *("record", "origin", "handlers", "loading", "tracebacks", "excuses", "raised", "mistakes", "patches"),
    *("hooks", "tripwire", "runner"),
)
_SUPERVISOR = (
    "record",
    "handlers",
    "syntax",
    "cited",
    "conduct",
    "catches",
    "intent",
    "knock_out",
    "task",
    "stacks",
    "runs",
)


def harness(probe: Probe) -> Mapping[str, object]:
    return _parcel()


@cache
def _parcel() -> Mapping[str, object]:
    runner, supervisor = ([f"python.{name}" for name in group] for group in (_RUNNER, _SUPERVISOR))
    return {**parcel(supervisor, runner), "runner": runner}


def tools(probe: Probe) -> Tree | None:
    return None


def task(probe: Probe, cited: Cited | None) -> Mapping[str, object]:
    # Latin-1 carries any bytes through JSON; the harness's Python decodes them as the file declares.
    file = cited and {"path": cited.path, "source": cited.source.decode("latin-1"), "lines": cited.lines}
    return {**probe.as_json(), "cited": file}
