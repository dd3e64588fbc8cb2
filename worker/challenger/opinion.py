"""What one answer comes to."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from grounding.cited import CitedFile
from worker.challenger.answers import Answer
from worker.challenger.counter import ground_counter
from worker.challenger.probes import admit_repair, admit_written
from worker.challenger.refusal import Refusal
from worker.challenger.scrubbing import Scrubber
from worker.challenger.window import Window
from worker.model.review import Case
from worker.model.witness import Witness

_ARGUMENT_CHARACTERS, _QUESTION_CHARACTERS = 600, 300
_QUESTION = "Does the cited code do what the finding says when it is run?"
_REASONS = {
    "upheld": "The challenger found nothing against it",
    "could_not_tell": "The challenger could not tell from the code that it was shown",
}


@dataclass(frozen=True)
class Shown:
    """One finding as the model saw it."""

    case: Case
    file: CitedFile | None
    window: Window
    item: dict[str, Any]
    mask: Callable[[str], str]
    # The probe that it was asked to repair.
    probe: dict[str, Any] | None = None


def opinion_of(answer: Answer, shown: Shown, scrubber: Scrubber) -> Witness | None:
    """None if the answer has no verdict. A probe that is to run is the evidence's `probe`."""
    verdict = "_".join((scrubber.line(answer.get("verdict"), 40) or "").lower().replace("-", " ").split())
    evidence: dict[str, Any] = {}
    if argument := scrubber.line(answer.get("argument"), _ARGUMENT_CHARACTERS):
        evidence["argument"] = argument
    if verdict == "refuted":
        counter = ground_counter(answer.get("counter_quote"), shown.case, shown.file, shown.window)
        if not isinstance(counter, Refusal):
            evidence["counter"] = {**counter, "text": shown.mask(counter["text"])}
            reason = f"The challenger holds it to be wrong, and the code that it quotes is at line {counter['line']}."
            return Witness("challenge", "refuted", "counter_grounded", reason, evidence)
        outcome, code, reason = "disputed", counter.code, f"The challenger disputes it, but {counter.why}"
    elif verdict in _REASONS:
        outcome, code, reason = verdict, verdict, _REASONS[verdict]
    else:
        return None
    if outcome != "upheld":
        evidence["question"] = scrubber.line(answer.get("question"), _QUESTION_CHARACTERS) or _QUESTION
    if offered := answer.get("probe"):
        probe = admit_written(offered, shown.case, scrubber)
        if isinstance(probe, Refusal):
            evidence["probe_refused"], reason = probe.code, f"{reason}; its probe was not run, as {probe.why}"
        else:
            evidence["probe"] = probe
    return Witness("challenge", outcome, code, f"{reason}.", evidence)


def repair_of(answer: Answer, shown: Shown, scrubber: Scrubber) -> Witness:
    left = Witness("challenge", "not_repaired", "no_repair", "The challenger offered no repair of the probe.")
    if not (answer.get("probe") and shown.probe):
        return left
    probe = admit_repair(answer["probe"], shown.case, shown.probe, scrubber)
    if isinstance(probe, Refusal):
        return replace(left, code=probe.code, reason=f"The challenger's repair was not run, as {probe.why}.")
    return Witness("challenge", "repaired", "repaired", "The challenger repaired the probe.", {"probe": probe})
