"""The service, as its client sees it."""

import time
from collections.abc import Sequence
from typing import Any, cast
from urllib.parse import quote

import httpx

from worker.model.errors import BadInput, Unfinished
from worker.model.result import Result

_HOLD_SECONDS = 20
_PATIENCE_SECONDS = 120
# Every route is safe to repeat. A service that has answered once gets longer, so that its restart ends no CI job.
_PAUSES = (0.5, 1, 2, 4)
_RESTART_PAUSES = (*_PAUSES, *[5] * 24)
_PASSING = {429, 502, 503, 504}


class Remote:
    def __init__(self, url: str, token: str | None) -> None:
        token = (token or "").strip()
        if not (token and token.isascii() and token.isprintable()):
            raise BadInput("bad_token", "There is no usable token; set PROOFTIER_TOKEN from `prooftier token create`.")
        try:
            self._client = httpx.Client(
                base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=_PATIENCE_SECONDS
            )
        except httpx.InvalidURL:
            raise _bad_url() from None
        if self._client.base_url.scheme not in ("http", "https"):
            raise _bad_url()

    def get(self, route: str) -> dict[str, Any]:
        return self._ask("GET", route)

    def post(self, route: str, body: bytes) -> dict[str, Any]:
        return self._call("POST", route, _PAUSES, content=body, headers={"Content-Type": "application/json"})

    def result(self, review: str, wait_seconds: float) -> Result:
        """The result once it is no longer pending, or as it stands when the time is up."""
        deadline = time.monotonic() + wait_seconds
        route = f"/v1/reviews/{quote(review, safe='')}"
        result = self._call("GET", route, _PAUSES)
        while result["status"] == "pending" and (left := deadline - time.monotonic()) > 0:
            result = self._call("GET", route, _RESTART_PAUSES, params={"wait": min(left, _HOLD_SECONDS)})
        return cast("Result", result)

    def _call(self, method: str, route: str, seconds: Sequence[float], **options: Any) -> dict[str, Any]:
        pauses = iter(seconds)
        while True:
            try:
                return self._ask(method, route, **options)
            except Unfinished as error:
                if error.code == "bad_reply" or (pause := next(pauses, None)) is None:
                    raise
                time.sleep(pause)

    def _ask(self, method: str, route: str, **options: Any) -> dict[str, Any]:
        server = self._client.base_url.netloc.decode()
        try:
            reply = self._client.request(method, route, **options)
        except httpx.RequestError as error:
            reason = f"{server} does not answer ({error}); start `prooftier serve`, or set PROOFTIER_URL."
            raise Unfinished("unreachable", reason) from None
        kind = reply.headers.get("Content-Type", "").partition(";")[0]
        if reply.is_success and kind == "application/json":
            return cast("dict[str, Any]", reply.json())
        if kind == "application/problem+json":
            problem = reply.json()
            fault = Unfinished if reply.status_code in _PASSING or reply.is_server_error else BadInput
            raise fault(problem["code"], problem["detail"])
        reason = f"{server} answered {reply.status_code}, and not as prooftier does; check PROOFTIER_URL."
        raise Unfinished("unreachable" if reply.status_code in _PASSING else "bad_reply", reason)


def _bad_url() -> BadInput:
    return BadInput("bad_setting", "PROOFTIER_URL is not an HTTP URL; set it to one such as http://127.0.0.1:8000.")
