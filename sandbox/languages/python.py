"""Python probes."""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files

# In the order that they import each other. Every run's process loads the first group; process 1 loads the second.
_RUNNER = ("record", "origin", "handlers", "loading", "raised", "patches", "hooks", "tripwire", "runner")
_SUPERVISOR = (
    *("record", "refusal", "handlers", "syntax", "cited", "conduct", "knock_out", "task"),
    *("seal", "stacks", "watch", "supervisor"),
)


@cache
def _source(name: str) -> str:
    return files("sandbox.harness").joinpath("python", f"{name}.py").read_text(encoding="utf-8")


def command() -> tuple[str, ...]:
    return "python3", "-I", "-S", "-B", "-c", _source("boot")


def opening(task: Mapping[str, object]) -> object:
    sources = {name: _source(name) for name in ("boot", *_RUNNER, *_SUPERVISOR)}
    return {"sources": sources, "runner": _RUNNER, "supervisor": _SUPERVISOR, "task": task}
