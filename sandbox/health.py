"""Whether a back end works, found out by a whole proof of a trivial finding."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

from sandbox.backends.interface import Backend
from sandbox.probe import Probe, Raises, Script
from sandbox.proof import Place, reproduce

_SOURCE = b"def invert(x):\n    return 1 / x\n"


@dataclass(frozen=True)
class Health:
    ok: bool
    # One sentence: what ran, or what is wrong and the remedy.
    reason: str


class _Sample:
    def digest(self) -> str:
        return hashlib.sha256(_SOURCE).hexdigest()

    def files(self) -> Iterator[tuple[str, int, bytes]]:
        yield "sample.py", 0o100644, _SOURCE

    def read(self, path: str) -> bytes | None:
        return _SOURCE


def examine(backend: Backend) -> Health:
    probe = Probe(Script("import sample\nsample.invert(0)"), Raises("ZeroDivisionError"))
    result = reproduce(backend, _Sample(), Place("sample.py", 2), probe)
    if result.outcome != "reproduced":
        return Health(False, result.reason)
    where = f" in {result.setting.image}" if result.setting.image else ""
    return Health(True, f"A sealed proof ran on {result.setting.runtime}{where}.")
