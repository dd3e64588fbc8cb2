"""What an endpoint's error means, and what may be done about it."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Literal

from worker.challenger.scrubbing import Scrubber

# `halt` is for the whole review, and `skip` for the batch. `adapt` leaves a parameter out, and `shrink` some findings.
Remedy = Literal["retry", "adapt", "shrink", "skip", "halt"]


@dataclass(frozen=True)
class Fault:
    code: str
    reason: str
    remedy: Remedy
    # The model may have run, so the call counts at the most that it could cost.
    costs: bool = False
    # As long as the endpoint asked for.
    wait: float = 0
    # Those that the error names.
    parameters: tuple[str, ...] = ()


_SETTING = "PROOFTIER_CHALLENGER_"
_FINAL = {
    401: ("key_refused", f"refused the key; check {_SETTING}KEY"),
    402: ("quota_spent", "says that the account has no credit left; see its billing"),
    403: ("key_refused", f"does not allow this call; check {_SETTING}KEY and what it may use"),
    404: ("endpoint_not_found", f"has no such route or model; check {_SETTING}URL and {_SETTING}MODEL"),
    405: ("endpoint_not_found", f"takes no chat completion there; check {_SETTING}URL"),
}
_TOO_LONG = re.compile(r"context[ _](?:length|size|window)|context_exceeded|prompt is too long|request too large")
# The words by which an error names each parameter that a call can do without.
_PARAMETERS = {
    "max_tokens": ("max_completion_tokens",),
    "temperature": ("temperature",),
    "response_format": ("response_format", "json_schema"),
}
_NUMBER = re.compile(r"\d{1,12}(?:\.\d{1,9})?")
_DURATION = re.compile(rf"({_NUMBER.pattern})(ms|s|m|h)")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
_SHOWN_CHARACTERS = 200


def fault_of(status: int, headers: Mapping[str, str], body: object, scrubber: Scrubber) -> Fault:
    """`body` is the reply as JSON, or None."""
    error = body.get("error", body) if isinstance(body, dict) else None
    fields = error if isinstance(error, dict) else {"message": error}
    words = " ".join(each for name in ("code", "type", "param", "message") if isinstance(each := fields.get(name), str))
    words, said = words.lower(), scrubber.line(fields.get("message"), _SHOWN_CHARACTERS)
    answered = f"The challenger's endpoint answered {status}" + (f" ({said.rstrip('.')})" if said else "")
    if final := _FINAL.get(402 if "insufficient_quota" in words else status):
        return Fault(final[0], f"The challenger's endpoint {final[1]} (HTTP {status}).", "halt")
    if 300 <= status < 400:
        return Fault(
            "redirected", f"{answered}, and no redirect is followed; put the final URL in {_SETTING}URL.", "halt"
        )
    # llama.cpp says this with 400 or 500, and OpenAI with 429 for a call that is over a minute's tokens.
    if status == 413 or _TOO_LONG.search(words):
        return Fault(
            "context_exceeded", f"{answered}; lower {_SETTING}WINDOW_LINES or {_SETTING}REPLY_TOKENS.", "shrink"
        )
    if status == 429:
        return Fault("rate_limited", f"{answered}; try again later.", "retry", wait=_wait(headers, limits=True))
    if status in (408, 409) or status >= 500:
        costs = status not in (409, 503)
        return Fault("endpoint_failed", f"{answered}; see its log.", "retry", costs, _wait(headers, limits=False))
    named = tuple(name for name, signs in _PARAMETERS.items() if any(sign in words for sign in signs))
    reason = f"{answered}; check that it serves chat completions for this model."
    return Fault("request_refused", reason, "adapt", status < 300, parameters=named)


def _wait(headers: Mapping[str, str], limits: bool) -> float:
    for name, unit in (("retry-after-ms", "ms"), ("retry-after", "s")):
        if _NUMBER.fullmatch(given := headers.get(name, "").strip()):
            return float(given) * _SECONDS[unit]
    with suppress(ValueError, OverflowError):
        return max(0, parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time())
    resets = {
        kind: sum(float(number) * _SECONDS[unit] for number, unit in _DURATION.findall(reset))
        for kind in ("requests", "tokens")
        if limits and (reset := headers.get(f"x-ratelimit-reset-{kind}"))
    }
    # A limit of requests that is not used up may still be hours from its reset.
    if headers.get("x-ratelimit-remaining-requests", "0") != "0":
        resets.pop("requests", None)
    return max(resets.values(), default=0)
