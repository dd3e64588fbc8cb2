"""What a failed build means."""

from __future__ import annotations

import re

from ..common.refusal import Refusal

NEWER_GO = "name an image with a newer Go and python3 with `--image`"
_TOO_OLD = re.compile(r"requires go >= (\S+)")
_MISSING = re.compile(
    r"(?:provides|providing) package ([^\s:;]+)|package (\S+) is not in std|(\S+@\S+?):? .*(?:GOPROXY=off|go\.sum)"
    r"|go: downloading (\S+)"
)
_STARVED = re.compile(r"out of memory|cannot allocate memory|signal: killed|no space left on device|file too large")
_MOST_LINES, _MOST_LETTERS = 3, 400


def complaint(said: str, runtime: str) -> Refusal:
    if found := _TOO_OLD.search(said):
        return Refusal("runtime_too_old", f"The code needs Go {found[1]} and the sandbox has {runtime}; {NEWER_GO}.")
    if found := _MISSING.search(said):
        name = _plain(next(filter(None, found.groups())))
        return Refusal("missing_import", f"The sandbox could not import `{name}`, so check that path and go.sum.")
    if _STARVED.search(said):
        return Refusal("build_too_large", "Compiling ran out of memory or space; have the probe import less.")
    lines = [line.strip() for line in said.splitlines() if line.strip() and not line.startswith(("#", "FAIL"))]
    gist = _plain("; ".join(lines[:_MOST_LINES]))
    return Refusal("compile_error", f"The probe does not compile: {gist}.")


def _plain(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text[:_MOST_LETTERS]).rstrip(".")
