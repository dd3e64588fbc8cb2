"""Whether a back end works, found out by a whole proof of a trivial finding."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

from sandbox.backends.interface import Backend
from sandbox.probe import Probe, Raises, Script
from sandbox.proof import Place, reproduce

# For each language: a file whose second line fails, a script that calls it, and the exception. TypeScript stands for
# JavaScript too, since it needs all that JavaScript does.
_SAMPLES = {
    "python": (
        ("sample.py", b"def invert(x):\n    return 1 / x\n"),
        ("import sample\nsample.invert(0)", "ZeroDivisionError"),
    ),
    "typescript": (
        ("sample.ts", b"export function size(words: string[][]): number {\n  return words[0].length;\n}\n"),
        ('import { size } from "./sample";\nsize([]);', "TypeError"),
    ),
}


@dataclass(frozen=True)
class Health:
    ok: bool
    # One sentence: what ran, or what is wrong and the remedy.
    reason: str


@dataclass(frozen=True)
class _Sample:
    path: str
    source: bytes

    def digest(self) -> str:
        return hashlib.sha256(self.source).hexdigest()

    def files(self) -> Iterator[tuple[str, int, bytes]]:
        yield self.path, 0o100644, self.source

    def read(self, path: str) -> bytes | None:
        return self.source if path == self.path else None


def examine(backend: Backend, language: str = "python") -> Health:
    file, (script, exception) = _SAMPLES[language]
    sample, probe = _Sample(*file), Probe(Script(script), Raises(exception), language=language)
    result = reproduce(backend, sample, Place(sample.path, 2), probe)
    if result.outcome != "reproduced":
        return Health(False, result.reason)
    where = f" in {result.setting.image}" if result.setting.image else ""
    return Health(True, f"A sealed proof ran on {result.setting.runtime}{where}.")
