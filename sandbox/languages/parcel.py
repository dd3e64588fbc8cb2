"""The harness as it travels with a job, so that an image needs nothing of prooftier."""

import marshal
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from importlib.util import MAGIC_NUMBER

_COMMON = ("common.refusal", "common.places", "common.seal", "common.watch", "common.workspace", "common.supervisor")


@cache
def harness_file(*path: str) -> str:
    return files("sandbox.harness").joinpath("/".join(path)).read_text(encoding="utf-8")


def boot_arguments() -> tuple[str, ...]:
    """What the seal's Python is started with."""
    return "-I", "-S", "-B", "-X", "utf8", "-c", harness_file("common", "boot.py")


def parcel(supervisor: Sequence[str], others: Sequence[str] = ()) -> dict[str, object]:
    """Modules are named as `python.task`. Process 1 loads the first group in order; its last module has `Runs`.

    Compiling is a fifth of a short proof, so the bytecode goes along for a sandbox whose Python can use it.
    """
    loaded = (*_COMMON, *supervisor)
    sources = {name: harness_file(f"{name.replace('.', '/')}.py") for name in (*loaded, *others)}
    codes = {name: compile(source, f"<prooftier {name}>", "exec", optimize=0) for name, source in sources.items()}
    return {
        "sources": {**sources, "common.boot": harness_file("common", "boot.py")},
        "bytecode": {MAGIC_NUMBER.hex(): marshal.dumps(codes).hex()},
        "supervisor": loaded,
    }
