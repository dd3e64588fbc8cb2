"""Reads the trace that Go's runtime writes at a crash, or that the harness asks for at a timeout."""

from __future__ import annotations

import re

from .building import PROBE_FILE

_GOROUTINE = re.compile(r"(?m)^goroutine \d+ .*:$")
_FRAME = re.compile(r"(?m)^(\S.*)\n\t(.+?):(\d+)(?: \+0x.*| fp=.*| pc=.*)?$")
# Where Go leaves out the middle of a long stack, it has shown this many frames.
_INNERMOST = 50


class Frame:
    def __init__(self, call: str, file: str, line: str) -> None:
        self.function, self.file, self.line = call.rpartition("(")[0], file, int(line)
        self.is_creator = call.startswith("created by ")
        self.is_probe = file == PROBE_FILE


class Trace:
    def __init__(self, text: str, root: str, cited_file: str) -> None:
        self._root, self._cited_file = root + "/", cited_file
        self.beginning = text[:200]
        self.heading, *goroutines = _GOROUTINE.split(text)
        self.stacks = [[Frame(*found) for found in _FRAME.findall(each.partition("\n\n")[0])] for each in goroutines]
        # The goroutine that failed comes first.
        self.failed = [frame for stack in self.stacks[:1] for frame in stack if not frame.is_creator]

    def site(self, stack: list[Frame]) -> tuple[str, int] | None:
        frame = next((frame for frame in stack if self._is_repository(frame)), None)
        return (frame.file[len(self._root) :], frame.line) if frame else None

    def cited_lines(self, stack: list[Frame]) -> set[int]:
        return {frame.line for frame in stack if frame.file == self._cited_file}

    def began_in_probe(self, *, overflowed: bool) -> bool:
        """A panic that was recovered and raised again is still on the stack, so each one is looked at."""
        stack = self.failed
        if overflowed and any(frame.is_probe for frame in stack[:_INNERMOST]):
            return True
        starts = [0, *(index for index, frame in enumerate(stack) if frame.function in ("panic", "runtime.gopanic"))]
        return any(own[0].is_probe for start in starts if (own := self._own(stack[start:])))

    def stuck(self) -> list[Frame]:
        """The stack of a call that the probe made and that is in the repository; a cited line's if there is one."""
        calls = [self._staying(stack) for stack in self.stacks if any(frame.is_probe for frame in stack)]
        for own in calls:
            functions = [frame.function for frame in own if frame.is_probe and not frame.is_creator]
            if len(set(functions)) < len(functions):
                return []
        inside = [own for own in calls if own and not own[0].is_probe]
        return next(filter(self.cited_lines, inside), inside[0] if inside else [])

    def _staying(self, stack: list[Frame]) -> list[Frame]:
        """A short callback spends most of its time in the hook by which it returns."""
        return self._own(stack)[any(frame.function.endswith("/prooftier.Leave") for frame in stack) :]

    def _own(self, stack: list[Frame]) -> list[Frame]:
        return [frame for frame in stack if frame.is_probe or self._is_repository(frame)]

    def _is_repository(self, frame: Frame) -> bool:
        """What a vendored module does belongs to whoever called it."""
        is_apart = "/vendor/" in frame.file or "/prooftier_hooks/" in frame.file
        return frame.file == self._cited_file or (frame.file.startswith(self._root) and not is_apart)
