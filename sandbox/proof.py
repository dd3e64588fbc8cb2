"""One attempt to reproduce a finding: one seal, the runs that the rule asks for, and its ruling."""

from dataclasses import dataclass, field, replace

from sandbox import limits
from sandbox.backends.channel import Channel, garbled
from sandbox.backends.interface import MOUNT, TOOLS_MOUNT, Backend, Job, Seal
from sandbox.controls import CONTROL_SEED, RUN_SEEDS, Control
from sandbox.environment import Environment
from sandbox.fault import Fault, brief
from sandbox.languages import language_named
from sandbox.languages.interface import Cited
from sandbox.languages.parcel import boot_arguments
from sandbox.place import Place
from sandbox.probe import Probe
from sandbox.reproduction import Outcome, Reproduction, Setting
from sandbox.rule import Ruling, judge
from sandbox.run import Run, read_run
from sandbox.tree import Tree

__all__ = ["Place", "Reproduction", "reproduce"]


def reproduce(
    backend: Backend, tree: Tree, place: Place, probe: Probe, environment: Environment = Environment()
) -> Reproduction:
    """A bad probe and a failing engine are outcomes; neither raises."""
    attempt = _Attempt(place, probe, Setting(backend.name))
    if place.side != "RIGHT":
        reason = "The cited lines were deleted, and this version probes only the head; cite a line that remains."
        return attempt.ended("not_run", "side_unsupported", reason)
    if place.line is None:
        return attempt.ended("not_run", "no_cited_line", "The finding cites no line to watch; give `line` or `quote`.")
    try:
        ruling = attempt.prove(backend, tree, environment)
    except Fault as fault:
        return attempt.ended("inconclusive", fault.code, fault.reason, retry=fault.retry)
    return attempt.ended(ruling.outcome, ruling.code, ruling.reason)


@dataclass
class _Attempt:
    """Gathers the evidence as it comes, so that a fault halfway keeps what was seen until then."""

    place: Place
    probe: Probe
    setting: Setting
    runs: list[Run] = field(default_factory=list)
    controls: dict[Control, Run] = field(default_factory=dict)

    def prove(self, backend: Backend, tree: Tree, environment: Environment) -> Ruling:
        language = language_named(self.probe.language)
        source = tree.read(self.place.path)
        if source is None:
            raise Fault("cited_file_missing", f"{brief(self.place.path)} is not in the source; check the path.")
        if len(source) > limits.CITED_FILE_BYTES:
            raise Fault(
                "cited_file_unreadable",
                f"{brief(self.place.path)} is over 4 MiB, which is too large to watch as it runs.",
            )
        task = language.task(self.probe, Cited(self.place.path, source, (self.place.line or 0, self.place.last_line)))
        orders = 1 + len(RUN_SEEDS) + len(Control)
        job = Job(
            self.probe.language, boot_arguments(), orders * self._patience, environment, language.tools(self.probe)
        )
        self.setting = replace(self.setting, tree_digest=tree.digest())
        with backend.seal(tree, job) as seal:
            self.setting = replace(self.setting, image=seal.image, image_digest=seal.image_digest)
            ready = seal.channel.ask(
                {**language.harness(self.probe), **self._opening(seal), "task": task}, limits.GRACE_SECONDS
            )
            self.setting = replace(self.setting, runtime=brief(ready.get("runtime")))
            while not (ruling := judge(self.probe.expect, self.place, self.runs, self.controls.get(Control.KNOCK_OUT))):
                if len(self.runs) < len(RUN_SEEDS):
                    self.runs.append(self._run(seal.channel, None, RUN_SEEDS[len(self.runs)]))
                else:
                    self.controls[Control.KNOCK_OUT] = self._run(seal.channel, Control.KNOCK_OUT, CONTROL_SEED)
            return ruling

    def ended(self, outcome: Outcome, code: str, reason: str, *, retry: bool = False) -> Reproduction:
        runs, controls = tuple(self.runs), tuple(self.controls.items())
        return Reproduction(outcome, code, reason, self.place, self.probe, retry, self.setting, runs, controls)

    @property
    def _patience(self) -> float:
        return self.probe.timeout + limits.GRACE_SECONDS

    def _run(self, channel: Channel, control: Control | None, seed: int) -> Run:
        report = channel.ask({"control": control, "seed": seed}, self._patience)
        try:
            return read_run(report)
        except (KeyError, TypeError, ValueError):
            raise garbled() from None

    def _opening(self, seal: Seal) -> dict[str, object]:
        return {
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
        }
