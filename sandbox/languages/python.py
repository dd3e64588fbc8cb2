"""Python probes."""

import marshal
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from importlib.util import MAGIC_NUMBER

# In the order that they import each other. Every run's process loads the first group; process 1 loads the second.
_RUNNER = (
    *("record", "origin", "handlers", "loading", "tracebacks", "excuses", "raised", "mistakes", "patches"),
    *("hooks", "tripwire", "runner"),
)
_SUPERVISOR = (
    *("record", "refusal", "handlers", "syntax", "cited", "conduct", "catches", "intent", "knock_out", "task"),
    *("seal", "stacks", "watch", "supervisor"),
)


@cache
def _source(name: str) -> str:
    return files("sandbox.harness").joinpath("python", f"{name}.py").read_text(encoding="utf-8")


def command() -> tuple[str, ...]:
    return "python3", "-I", "-S", "-B", "-c", _source("boot")


def opening(task: Mapping[str, object]) -> object:
    return {**_harness(), "task": task}


@cache
def _harness() -> dict[str, object]:
    """Compiling is a fifth of a short proof, so the bytecode goes along for a sandbox whose Python can use it."""
    sources = {name: _source(name) for name in (*_RUNNER, *_SUPERVISOR)}
    codes = {name: compile(source, f"<prooftier {name}>", "exec", optimize=0) for name, source in sources.items()}
    return {
        "sources": {**sources, "boot": _source("boot")},
        "bytecode": {MAGIC_NUMBER.hex(): marshal.dumps(codes).hex()},
        "runner": _RUNNER,
        "supervisor": _SUPERVISOR,
    }
