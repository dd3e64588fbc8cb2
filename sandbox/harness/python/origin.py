"""Whose code a frame runs. Identity decides, since `compile` gives code any file name that it is told to."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType, FrameType
    from typing import Any


class Origins:
    def __init__(self, root: str, token: str, probe_globals: dict[str, object], intent: dict[str, Any]) -> None:
        self.root, self.probe_globals = root, probe_globals
        self.probe_strings: set[str] = intent["strings"]
        self.probe_sets_stdin: bool = intent["sets_stdin"]
        self.deliberate_lines: tuple[int, ...] = intent["deliberate_lines"]
        self.hooks: object = None
        self._token = token
        self._repository: dict[int, CodeType] = {}

    def bind(self, code: CodeType) -> CodeType:
        """Rewritten code reaches the hooks through a constant, so that no name in any scope leads to them."""
        return code.replace(co_consts=tuple(self._constant(code, value) for value in code.co_consts))

    def _constant(self, code: CodeType, value: object) -> object:
        if isinstance(value, type(code)):
            return self.bind(value)
        return self.hooks if isinstance(value, str) and value == self._token else value

    def admit(self, code: CodeType) -> CodeType:
        """Note that this code was compiled from a file of the repository."""
        self._repository[id(code)] = code
        for value in code.co_consts:
            if isinstance(value, type(code)):
                self.admit(value)
        return code

    def admits(self, code: CodeType) -> bool:
        return id(code) in self._repository

    def is_repository(self, frame: FrameType) -> bool:
        return id(frame.f_code) in self._repository

    def is_probe(self, frame: FrameType) -> bool:
        return frame.f_globals is self.probe_globals

    def holds(self, path: object) -> bool:
        return isinstance(path, str) and path.startswith(self.root + "/")
