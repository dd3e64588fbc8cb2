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
from .workspace import Workspace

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
    limits, order, cited = opening["limits"], opening, None
    try:
        check_seal()
        workspace = Workspace(opening["mount"], opening["workspace"], limits)
    except Refusal as refusal:
        _report(refusal.report)
        os._exit(0)
    watch = Watch(limits, workspace.is_full)
    while order:
        try:
            clear_scratch()
            workspace.prepare()
            if "task" in order:
                runs, cited = prepare(opening, order["task"], watch), order["task"]["cited"]
                report: dict[str, object] = {"runtime": runs.runtime}
            else:
                report = runs.run(**order)
        except Refusal as refusal:
            report = dict(refusal.report)
        lacked, changed = workspace.touched(), workspace.reset(cited and cited["path"])
        _report({"lacked": lacked} if lacked else {**report, "changed": changed})
        # A worker on another machine can vanish without its line being closed.
        line = select.select([0], [], [], limits["grace"])[0] and sys.stdin.buffer.readline().strip()
        order = json.loads(line) if line else {}
    os._exit(0)


def _report(report: object) -> None:
    print(json.dumps(report), flush=True)
