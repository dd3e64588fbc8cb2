"""C and C++ probes. Only the compiler knows what a line of either means, so the watching is done in the seal."""

import re
from collections.abc import Mapping
from functools import cache

from sandbox.languages.interface import Cited
from sandbox.languages.parcel import harness_file, parcel
from sandbox.probe import Crashes, Probe
from sandbox.tree import Tree

_SUPERVISOR = (
    *("common.confinement", "common.process", "common.building"),
    *("c.tokens", "c.includes", "c.mirror", "c.origins", "c.compiler", "c.assembly", "c.conduct", "c.page"),
    *("c.marks", "c.program", "c.kinds", "c.reports", "c.misuse", "c.crashes", "c.runs"),
)


def harness(probe: Probe) -> Mapping[str, object]:
    return _harness()


@cache
def _harness() -> Mapping[str, object]:
    return {**parcel(_SUPERVISOR), "witness": harness_file("c", "witness.c")}


def tools(probe: Probe) -> Tree | None:
    return None


def task(probe: Probe, cited: Cited | None) -> Mapping[str, object]:
    # Few probes free all that they allocate, so leaks are looked for only where one is claimed.
    leaks = isinstance(probe.expect, Crashes) and bool(re.search(r"leak|lsan", probe.expect.crashes, re.IGNORECASE))
    # Latin-1 carries any bytes through JSON as they are.
    file = cited and {"path": cited.path, "lines": cited.lines, "source": cited.source.decode("latin-1")}
    return {**probe.as_json(), "cited": file, "leaks": leaks}
