"""One seal, as a proof uses it: give it a task, then have the task run."""

import contextlib
from collections.abc import Iterator, Mapping

from sandbox import limits
from sandbox.backends.channel import garbled
from sandbox.backends.interface import MOUNT, TOOLS_MOUNT, Backend, Job, Seal
from sandbox.controls import RUN_SEEDS, Control
from sandbox.environment import Environment
from sandbox.fault import brief
from sandbox.languages import language_named
from sandbox.languages.names import COMPILED
from sandbox.languages.parcel import boot_arguments
from sandbox.probe import Probe
from sandbox.run import Run, read_run
from sandbox.tree import Tree

# The runs and their controls, and a task before each control.
_MOST_ORDERS = 1 + len(RUN_SEEDS) + 2 * len(Control)


class Session:
    """Its methods raise `Fault`."""

    def __init__(self, seal: Seal, probe: Probe) -> None:
        self.seal, self._probe = seal, probe
        self._opening: Mapping[str, object] = {
            **language_named(probe.language).harness(probe),
            "mount": MOUNT,
            "tools": TOOLS_MOUNT,
            "limits": {
                "memory": limits.MEMORY_BYTES,
                "scratch": limits.SCRATCH_BYTES,
                "scratch_files": limits.SCRATCH_FILES,
                "processes": limits.PROCESSES,
                "process_rlimit": seal.process_rlimit,
                "open_files": limits.OPEN_FILES,
                "kept_output": limits.KEPT_OUTPUT_BYTES,
                "output": limits.OUTPUT_BYTES,
                "grace": limits.GRACE_SECONDS,
            },
            "build": {
                "memory": limits.BUILD_MEMORY_BYTES,
                "scratch": limits.BUILD_SCRATCH_BYTES,
                "seconds": limits.BUILD_SECONDS,
            },
        }

    def assign(self, task: Mapping[str, object]) -> str:
        """Gives the name of the runtime. The harness travels with the first task."""
        order, self._opening = {**self._opening, "task": task}, {}
        return brief(self.seal.channel.ask(order, _preparing(self._probe)).get("runtime"))

    def run(self, seed: int, *, knock_out: bool = False) -> Run:
        order = {"control": Control.KNOCK_OUT if knock_out else None, "seed": seed}
        report = self.seal.channel.ask(order, _patience(self._probe))
        try:
            return read_run(report)
        except (KeyError, TypeError, ValueError):
            raise garbled() from None


@contextlib.contextmanager
def open_session(backend: Backend, tree: Tree, probe: Probe, environment: Environment) -> Iterator[Session]:
    tools = language_named(probe.language).tools(probe)
    job = Job(probe.language, boot_arguments(), _MOST_ORDERS * _patience(probe), environment, tools)
    with backend.seal(tree, job) as seal:
        yield Session(seal, probe)


def _patience(probe: Probe) -> float:
    return probe.timeout + _preparing(probe)


def _preparing(probe: Probe) -> float:
    """A control may be compiled apart from its task."""
    return limits.GRACE_SECONDS + limits.BUILD_SECONDS * (probe.language in COMPILED)
