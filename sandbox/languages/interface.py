"""What a language gives the proof: a harness to start, and the first order to send it.

A harness answers each line of JSON on its standard input with one on its standard output:

| Order | Answer |
|---|---|
| the opening | `{"runtime": NAME}` |
| `{"control": NAME or null, "seed": N}` | the facts that `sandbox.run.read_run` reads |

It may answer either with `{"fault": CODE, "reason": SENTENCE, "retry": BOOL}`. An empty line ends it, and so
does the end of its input, even during a run.
"""

from collections.abc import Mapping
from typing import Protocol


class Language(Protocol):
    def command(self) -> tuple[str, ...]:
        """The program that starts the harness, and its arguments."""

    def opening(self, task: Mapping[str, object]) -> object:
        """The first order: the task, and whatever of the harness is not in the command."""
