"""One attempt to reproduce a finding: the runs that the rule asks for, its ruling, and then the other controls."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from sandbox.backends.interface import Backend
from sandbox.behaviour import as_claimed, did_right
from sandbox.cited import NO_LINE, source_of, task_for, unwatched
from sandbox.comparison import Comparison, compare_base, compare_fix, unfit_suggestion
from sandbox.controls import CONTROL_SEED, RUN_SEEDS, WITHOUT_KNOCK_OUT, Base, Control
from sandbox.dependence import Tried, judge_dependence, unserved
from sandbox.edits import misfit, with_lines_restored, with_suggestion
from sandbox.environment import Environment
from sandbox.fault import Fault
from sandbox.hindrance import hindered
from sandbox.languages.interface import Cited
from sandbox.languages.names import COMPILED
from sandbox.place import Place
from sandbox.probe import Probe
from sandbox.reproduction import Outcome, Reproduction, Setting
from sandbox.rule import judge, judge_deletion, objection_to
from sandbox.ruling import Ruling
from sandbox.run import Run
from sandbox.session import Session, open_session
from sandbox.tree import Tree

__all__ = ["Place", "Reproduction", "reproduce"]


def reproduce(
    backend: Backend,
    tree: Tree,
    place: Place,
    probe: Probe,
    environment: Environment = Environment(),
    *,
    suggestion: str | None = None,
    base: Base | None = None,
) -> Reproduction:
    """A bad probe and a failing engine are outcomes; neither raises."""
    attempt = _Attempt(backend, tree, place, probe, environment, Setting(backend.name))
    if place.line is None:
        return attempt.ended("not_run", "no_cited_line", NO_LINE)
    try:
        if place.side == "RIGHT":
            ruling = attempt.prove(suggestion, base)
        elif base:
            ruling = attempt.prove_deletion(suggestion, base)
        else:
            return attempt.ended("not_run", "no_base", "The cited lines were deleted; give the base or the diff.")
    except Fault as fault:
        return replace(
            attempt.ended("inconclusive", fault.code, fault.reason), retry=fault.retry, missing=fault.missing
        )
    return attempt.ended(ruling.outcome, ruling.code, ruling.reason)


@dataclass
class _Attempt:
    """Gathers the evidence as it comes, so that a fault halfway keeps what was seen until then."""

    backend: Backend
    tree: Tree
    place: Place
    probe: Probe
    environment: Environment
    setting: Setting
    runs: list[Run] = field(default_factory=list)
    controls: dict[Control, Run] = field(default_factory=dict)
    fix: Comparison | None = None
    origin: Comparison | None = None

    def prove(self, suggestion: str | None, base: Base | None) -> Ruling:
        source = source_of(self.tree, self.place.path)
        task = task_for(self.probe, Cited(self.place.path, source, self.place.span))
        with open_session(self.backend, self.tree, self.probe, self.environment) as session:
            self._begin(session, task)
            if self.probe.language in WITHOUT_KNOCK_OUT:
                ruling = self._without_knock_out(session, source, suggestion, base)
            else:
                ruling = self._with_knock_out(session, source, suggestion)
            while ruling.outcome == "not_reproduced" and self._all_did_right() and self._run_again(session):
                pass
        if base and ruling.outcome == "reproduced":
            before = _optional(lambda: self._run_base(base, unwatched(base.tree, base.path)))
            self.origin = compare_base(self.probe.expect, self.runs[0], before, base.wrote_cited_lines)
        return ruling

    def _with_knock_out(self, session: Session, source: bytes, suggestion: str | None) -> Ruling:
        while not (ruling := judge(self.probe.expect, self.place, self.runs, self.controls.get(Control.KNOCK_OUT))):
            if not self._run_again(session):
                self.controls[Control.KNOCK_OUT] = session.run(CONTROL_SEED, knock_out=True)
        if ruling.outcome == "reproduced" and suggestion is not None:
            self.fix = self._try_fix(session, source, suggestion)
        return ruling

    def _without_knock_out(self, session: Session, source: bytes, suggestion: str | None, base: Base | None) -> Ruling:
        from sandbox.languages.c import edits as c_edits

        place, expect = self.place, self.probe.expect
        while self._run_again(session):
            if objection := objection_to(expect, place, self.runs):
                return objection
        tried: dict[Control, Tried] = {}
        if suggestion is not None and (reason := c_edits.misfit(source, *place.span, suggestion)):
            self.fix, tried[Control.FIX] = unfit_suggestion(reason), reason
        elif suggestion is not None:
            fixed = self._run_edited(session, Control.FIX, next(with_suggestion(source, *place.span, suggestion)))
            self.fix, tried[Control.FIX] = compare_fix(expect, suggestion, fixed), _tried(fixed)
            if self.fix.outcome == "fixes" and isinstance(fixed, Run) and not fixed.ran_to_end:
                self.fix = Comparison(
                    None, "With the suggestion applied the process ends early, which decides nothing."
                )
        ruling = judge_dependence(expect, place, self.runs, tried)
        before = base.tree.read(base.path) if base and base.path and ruling.outcome != "reproduced" else None
        if before is not None and (restored := c_edits.changed_back(source, before, *place.span)) is not None:
            tried[Control.RESTORED] = _tried(self._run_edited(session, Control.RESTORED, restored))
        return judge_dependence(expect, place, self.runs, tried)

    def prove_deletion(self, suggestion: str | None, base: Base) -> Ruling:
        def judged() -> Ruling | None:
            restored, before = map(self.controls.get, (Control.RESTORED, Control.BASE))
            return judge_deletion(self.probe.expect, self.place, self.runs, restored, before)

        path = base.path or self.place.path
        deleted, left = Cited(path, source_of(base.tree, path), self.place.span), unwatched(self.tree, self.place.path)
        task = task_for(self.probe, left)
        with open_session(self.backend, self.tree, self.probe, self.environment) as session:
            self._begin(session, task)
            while not (ruling := judged()) and self._run_again(session):
                pass
            if left and not ruling:
                restored = with_lines_restored(left.source, deleted.source, base.edits)
                run = self._run_edited(session, Control.RESTORED, restored)
                edit = f"the deleted {self.place.lines} put back"
                # A compiler refuses the whole file for one name that went with the lines, and that tells nothing apart.
                strict = COMPILED if isinstance(run, Fault) else WITHOUT_KNOCK_OUT
                must_serve = self.probe.language in strict and not judged()
                if must_serve and (failure := unserved(self.probe.expect, self.runs[0], _tried(run), edit)):
                    return failure
        while not (ruling := judged()):
            self._run_base(base, deleted)
        if ruling.outcome == "reproduced":
            self.origin = compare_base(self.probe.expect, self.runs[0], self.controls[Control.BASE], False)
            if suggestion is not None:
                self.fix = Comparison(None, "The cited lines were deleted, so the suggestion has none to replace.")
        return ruling

    def ended(self, outcome: Outcome, code: str, reason: str) -> Reproduction:
        seen = self.setting, tuple(self.runs), tuple(self.controls.items())
        compared = (self.fix, self.origin) if outcome == "reproduced" else (None, None)
        raised = (each for run in self.runs for each in (run.raised, run.caught) if each)
        missing = next((each.detail for each in raised if each.excuse == "import"), None)
        contradicts = self.place.side == "RIGHT" and len(self.runs) == len(RUN_SEEDS) and self._all_did_right()
        ruled = outcome, code, reason, self.place, self.probe
        return Reproduction(*ruled, False, *seen, *compared, missing=missing, contradicts=contradicts)

    def _all_did_right(self) -> bool:
        return all(did_right(self.probe, run) and not hindered(self.probe.expect, run) for run in self.runs)

    def _begin(self, session: Session, task: Mapping[str, object]) -> None:
        self.setting = session.setting(self.backend)
        self.setting = replace(self.setting, runtime=session.assign(task))

    def _run(self, session: Session, seed: int) -> Run:
        return as_claimed(self.probe.expect, session.run(seed))

    def _run_again(self, session: Session) -> bool:
        """Whether one of the three runs was still to be made."""
        if len(self.runs) == len(RUN_SEEDS):
            return False
        self.runs.append(self._run(session, RUN_SEEDS[len(self.runs)]))
        return True

    def _try_fix(self, session: Session, source: bytes, suggestion: str) -> Comparison:
        if reason := misfit(source, self.place.span[0], suggestion):
            return unfit_suggestion(reason)
        for edited in with_suggestion(source, *self.place.span, suggestion):
            if isinstance(fixed := self._run_edited(session, Control.FIX, edited), Run):
                break
        return compare_fix(self.probe.expect, suggestion, fixed)

    def _run_edited(self, session: Session, control: Control, source: bytes) -> Run | Fault:
        def run() -> Run:
            session.assign(task_for(self.probe, Cited(self.place.path, source, None, edited=True)))
            self.controls[control] = self._run(session, CONTROL_SEED)
            return self.controls[control]

        return _optional(run)

    def _run_base(self, base: Base, cited: Cited | None) -> Run:
        """In a seal of its own, so that the base stands at the very path where the head stood."""
        self.setting, task = replace(self.setting, base_digest=base.tree.digest()), task_for(self.probe, cited)
        with open_session(self.backend, base.tree, self.probe, self.environment) as session:
            session.assign(task)
            self.controls[Control.BASE] = self._run(session, CONTROL_SEED)
        return self.controls[Control.BASE]


def _tried(run: Run | Fault) -> Tried:
    return run.reason[0].lower() + run.reason[1:].removesuffix(".") if isinstance(run, Fault) else run


def _optional(control: Callable[[], Run]) -> Run | Fault:
    """A control that cannot run costs no proof. A passing fault is raised, so that the next try has every control."""
    try:
        return control()
    except Fault as fault:
        if fault.retry:
            raise
        return fault
