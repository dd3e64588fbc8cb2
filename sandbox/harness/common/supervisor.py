"""Process 1 of the seal: takes the worker's orders, and reports the facts. It judges nothing."""

from __future__ import annotations

import json
import os
import select
import sys
import warnings

from .refusal import Refusal
from .seal import check_seal, clear_scratch
from .watch import Watch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Protocol

    class Runs(Protocol):
        """One task, prepared for its runs. Making it, and each run, may raise `Refusal`."""

        runtime: str

        def run(self, control: str | None, seed: int) -> dict[str, object]:
            """The facts that `sandbox.run.read_run` reads. The scratch space is empty at the call."""


def main(opening: dict[str, Any], prepare: Callable[[dict[str, Any], dict[str, Any], Watch], Runs]) -> None:
    warnings.simplefilter("ignore")
    limits, order = opening["limits"], opening
    try:
        check_seal()
        if not os.path.exists(opening["mount"] + "/complete"):
            raise Refusal("tree_lost", "The sandbox's copy of the source was removed; run the probe again.", retry=True)
    except Refusal as refusal:
        _report(refusal.report)
        os._exit(0)
    watch = Watch(limits)
    while order:
        try:
            clear_scratch()
            if "task" in order:
                runs = prepare(opening, order["task"], watch)
                _report({"runtime": runs.runtime})
            else:
                _report(runs.run(**order))
        except Refusal as refusal:
            _report(refusal.report)
        # A worker on another machine can vanish without its line being closed.
        line = select.select([0], [], [], limits["grace"])[0] and sys.stdin.buffer.readline().strip()
        order = json.loads(line) if line else {}
    os._exit(0)


def _report(report: object) -> None:
    print(json.dumps(report), flush=True)
