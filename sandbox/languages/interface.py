"""What a language gives the proof: its part of the harness, and each task in the form that this part reads.

The supervisor answers each line of JSON on its standard input with one on its standard output:

| Order | Answer |
|---|---|
| the opening, with the first task; later `{"task": TASK}` | `{"runtime": NAME}` |
| `{"control": "knock_out" or null, "seed": N}` | the facts that `sandbox.run.read_run` reads |

It may answer any with `{"fault": CODE, "reason": SENTENCE, "retry": BOOL}`. An empty line ends it, and so
does the end of its input, even during a run.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from sandbox.probe import Probe
from sandbox.tree import Tree


@dataclass(frozen=True)
class Cited:
    """The cited file as one task runs it."""

    path: str
    source: bytes
    # The first and last line to watch, counted as in git. A control that only asks what happens watches none.
    lines: tuple[int, int] | None
    # The source is not what the tree holds: a suggestion was applied, or deleted lines were put back.
    edited: bool = False


class Language(Protocol):
    def harness(self, probe: Probe) -> Mapping[str, object]:
        """Its part of the opening; see `sandbox.languages.parcel`."""

    def tools(self, probe: Probe) -> Tree | None:
        """Files of the worker's own that the probe needs in the seal, such as a test framework."""

    def task(self, probe: Probe, cited: Cited | None) -> Mapping[str, object]:
        """Raises `Fault`. With no cited file, as on a base that lacks it, the probe just runs."""
