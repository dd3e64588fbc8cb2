"""Which findings may get a probe or a repair from the model, and which of its probes go on to the sandbox."""

import json
import posixpath
import re
from typing import Any

from sandbox.languages.names import COMPILED, LANGUAGE_BY_SUFFIX, RUNNABLE
from sandbox.probe import Exits, Prints, Probe, Script, Search, Test, Unreadable, values
from sandbox.probe.reading import read_probe
from worker.challenger.refusal import Refusal
from worker.challenger.repairs import assertions_of, values_of
from worker.challenger.scrubbing import Scrubber
from worker.model.review import Case
from worker.model.witness import Witness, tier_of
from worker.triage.claimed import is_claimed

# Not the model's to choose: `language`, and `timeout`, by which slow code would pass for a hang.
_FIELDS = ("script", "call", "test", "args", "kwargs", "workdir", "expect")
_PROBE_AT_FAULT = {
    *("probe_syntax", "cited_line_not_run", "other_copy", "raised_by_probe", "probe_patches_code", "hang_in_probe"),
    *("survives_knock_out", "control_failed", "not_json", "undeclared_failure", "too_much_output", "timed_out"),
    "behaviour_differs",
}
# The guards below read only these, and in C a made-up length crashes sound code.
_LANGUAGES = RUNNABLE.keys() - COMPILED
_FROM_ANY_MISUSE = {"TypeError", "AttributeError"}


def wants_probe(case: Case) -> bool:
    anchor = case.anchor
    if not (anchor and anchor["line"] and _is_unproved(case)) or case.finding.probe is not None or _attempts(case):
        return False
    return LANGUAGE_BY_SUFFIX.get(posixpath.splitext(anchor["path"])[1].lower()) in _LANGUAGES


def attempt_to_repair(case: Case) -> Witness | None:
    """Its latest attempt, if that failed by the probe's own fault."""
    attempts = _attempts(case)
    # Tried often enough, a probe that works by chance would pass.
    if not (attempts and _is_unproved(case)) or any(seen.code == "flaky" for seen in attempts):
        return None
    last = attempts[-1]
    is_readable = last.evidence.get("probe", {}).get("language") in _LANGUAGES
    return last if last.code in _PROBE_AT_FAULT and is_readable and not _speaks_against(last) else None


def _speaks_against(attempt: Witness) -> bool:
    """The code did something else, and some other input would rightly give what is expected."""
    expect = attempt.evidence["probe"]["expect"]
    if attempt.code == "behaviour_differs" and not ("raises" in expect or "hangs" in expect):
        return True
    ended_well = any(run["exit_status"] == 0 for run in attempt.evidence["runs"])
    return ended_well and expect.get("raises", "").rpartition(".")[2] in _FROM_ANY_MISUSE


def admit_written(offered: object, case: Case, scrubber: Scrubber) -> dict[str, Any] | Refusal:
    if not wants_probe(case):
        return Refusal("probe_not_wanted", "the finding is not one that it may write a probe for")
    probe = _read(offered, {}, case, scrubber)
    if isinstance(probe, Refusal):
        return probe
    if isinstance(probe.form, Test):
        return Refusal("probe_is_test", "a test can fail for a reason that the finding does not give")
    if not is_claimed(probe.expect, case.finding.title, case.finding.body):
        return Refusal("expect_not_claimed", "the finding's own text does not name what the probe expects")
    if _holds_its_result(probe):
        return Refusal("probe_holds_result", "the script itself holds what it expects, and could make it up")
    return probe.as_json()


def _holds_its_result(probe: Probe) -> bool:
    """`print(f() and 5)` depends on the cited code, so the sandbox passes it. A `call` cannot do that."""
    match probe.form, probe.expect:
        case Script(script), Prints(result) | Exits(result):
            return bool(re.search(rf"(?<![\w.]){re.escape(str(result).strip())}(?!\w|\.\d)", script))
    return False


def admit_repair(offered: object, case: Case, original: dict[str, Any], scrubber: Scrubber) -> dict[str, Any] | Refusal:
    kept = {name: original[name] for name in ("expect", "language", "timeout", "workdir")}
    probe = _read(offered, kept, case, scrubber)
    if isinstance(probe, Refusal):
        return probe
    repaired = probe.as_json()
    # As text, in which `true` is not 1.
    if json.dumps(repaired["expect"], sort_keys=True) != json.dumps(original["expect"], sort_keys=True):
        return Refusal("expect_changed", "the repair expects something else")
    if assertions_of(repaired.get("test")) != assertions_of(original.get("test")):
        return Refusal("assertions_changed", "the repair does not keep the test's assertions")
    # Correct code gives another value, or fails an assertion, as soon as its input is another.
    if original["expect"].keys().isdisjoint(("raises", "hangs")) and values_of(repaired) != values_of(original):
        return Refusal("values_changed", "the repair does not keep the probe's inputs and other values")
    if any(_bare(seen.evidence["probe"]) == _bare(repaired) for seen in case.witnesses if "probe" in seen.evidence):
        return Refusal("probe_repeated", "that probe has been tried")
    return repaired


def _read(offered: object, kept: dict[str, Any], case: Case, scrubber: Scrubber) -> Probe | Refusal:
    fields = values.present(offered) if isinstance(offered, dict) else {}
    raw = kept | {name: fields[name] for name in _FIELDS if name in fields}
    probe = read_probe(raw, case.anchor["path"] if case.anchor else "")
    if isinstance(probe, Unreadable) or isinstance(probe.form, Search):
        return Refusal("probe_unreadable", "the probe cannot be read")
    if scrubber.text(written := json.dumps([*probe.as_json().values()], ensure_ascii=False)) != written:
        return Refusal("probe_holds_key", "the probe holds the endpoint's key")
    return probe


def _attempts(case: Case) -> list[Witness]:
    return [seen for seen in case.witnesses if seen.step == "reproduction" and not _is_searched(seen)]


def _is_searched(attempt: Witness) -> bool:
    return "unasked" in attempt.evidence or attempt.evidence.get("written_by") == "search"


def _is_unproved(case: Case) -> bool:
    return tier_of(case.witnesses) in ("MODEL", "GROUNDED")


def _bare(probe: dict[str, Any]) -> dict[str, Any]:
    return {name: value.strip() if isinstance(value, str) else value for name, value in probe.items()}
