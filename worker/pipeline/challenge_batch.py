"""All that leaves the machine for one batch of findings, with its secrets masked."""

import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from grounding.checks.secrets.finder import find_secrets
from grounding.cited import CitedFile, Unreadable
from worker.challenger.opinion import Shown
from worker.challenger.probes import attempt_to_repair, wants_probe
from worker.challenger.scrubbing import Scrubber
from worker.challenger.settings import ChallengerSettings
from worker.challenger.window import Window, window_on
from worker.formats.masking import Mask
from worker.model.context import Context
from worker.model.review import Case
from worker.model.witness import Witness
from worker.pipeline.secrets import strings_in
from worker.sources.checkout import Checkout

TEXT_CHARACTERS = 2000
BACKGROUND_CHARACTERS = 4000


def batch_of(
    cases: Sequence[Case], context: Context, checkout: Checkout, settings: ChallengerSettings, repairing: bool
) -> tuple[dict[str, Any], list[Shown]]:
    """The background, and each finding."""
    files = {path: _open(path, checkout) for path in {case.anchor["path"] for case in cases if case.anchor}}
    attempts = [attempt_to_repair(case) if repairing else None for case in cases]
    items = [_item(case, attempt) for case, attempt in zip(cases, attempts, strict=True)]
    policy = context.policy
    carve_outs = [{"reason": each.reason, "paths": each.paths, "kinds": each.kinds} for each in policy.carve_outs]
    notes = [{"role": role, "note": note} for role, notes in policy.notes.items() for note in notes]
    # Whole files and whole texts: a window may lie inside a key, and a cut may fall in one.
    texts = [text.encode(errors="replace") for text in strings_in([items, carve_outs, notes])]
    texts += (side.data for file in files.values() if file for side in (file.head, file.base) if side)
    found = (secret.value for text in texts for secret in find_secrets(text.replace(b"\r\n", b"\n")))
    mask = Mask({*found, *context.secrets, *Scrubber(settings).credentials})
    shown = []
    for case, item, attempt in zip(cases, items, attempts, strict=True):
        file, sent = files[case.anchor["path"]] if case.anchor else None, _cut(mask.everywhere(item))
        # A folder also holds what git ignores, such as `.env`, which is no part of the review.
        is_source = file is not None and file.path in checkout.head.paths()
        window = _window(case, file, settings, mask) if is_source else Window()
        probe = attempt.evidence["probe"] if attempt else None
        sent |= {"probe": mask.everywhere(probe)} if probe else {"wants_probe": wants_probe(case)}
        shown.append(Shown(case, file, window, {**sent, "code": window.text}, mask.text, probe))
    background = {"carve_outs": carve_outs, "notes": notes}
    return {name: _first(_cut(mask.everywhere(given))) for name, given in background.items()}, shown


def _open(path: str, checkout: Checkout) -> CitedFile | None:
    with suppress(Unreadable):
        return CitedFile(path, checkout.head, checkout.diff)
    return None


def _item(case: Case, attempt: Witness | None) -> dict[str, Any]:
    finding, place, anchor = case.finding, case.places[0], case.anchor
    item: dict[str, Any] = {name: anchor[name] for name in ("path", "line", "end_line")} if anchor else {}
    item |= {name: getattr(finding, name) for name in ("title", "body", "category", "specialist", "quote")}
    if anchor and anchor["side"] == "LEFT":
        item["deleted_code"] = case.matched or place.get("source")
    item["warnings"] = [place["grounding"]["reason"]] * (case.grounding != "matched") + place["warnings"]
    if attempt:
        run = next(iter(attempt.evidence["runs"]), None)
        streams = {name: run[name]["text"] for name in ("stdout", "stderr")} if run else {}
        item |= {"probe": attempt.evidence["probe"], "attempt": {"outcome": attempt.reason, **streams}}
    return {name: value for name, value in item.items() if value}


def _window(case: Case, file: CitedFile | None, settings: ChallengerSettings, mask: Mask) -> Window:
    if not (case.anchor and file and file.head):
        return Window()
    first = case.anchor["line"] or 1
    last = case.anchor["end_line"] or first
    if case.anchor["side"] == "LEFT" and file.change:
        first, last = file.change.new_line(first), file.change.new_line(last)
    return window_on(file.head, (first, last), settings, mask.text)


def _cut(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _cut(each) for name, each in value.items()}
    if isinstance(value, list):
        return [*map(_cut, value)]
    return f"{value[:TEXT_CHARACTERS]}…" if isinstance(value, str) and len(value) > TEXT_CHARACTERS else value


def _first(entries: Iterable[object]) -> list[object]:
    kept, room = [], BACKGROUND_CHARACTERS
    for entry in entries:
        if (size := len(json.dumps(entry, ensure_ascii=False))) <= room:
            kept.append(entry)
            room -= size
    return kept
