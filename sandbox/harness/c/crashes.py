"""A report as the facts that the rule reads: whose code crashed, and what the cited lines have to do with it."""

from __future__ import annotations

from .misuse import by_text, may_be_wild, overstated_length, stray_pointer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .lines import Frame
    from .page import Seen
    from .program import Program
    from .reports import Report

# More frames of the probe's than this, on a stack that overflowed, are a recursion of its own.
_PLAIN_DEPTH = 8
_DECLARATION_LINES = 12
# From half of the usual stack to all of it. Further away is another thread's.
_SPENT_STACK = range(4 << 20, 8 << 20)


class Crash:
    def __init__(self, report: Report, program: Program, script: str, seen: Seen) -> None:
        self._report, self._program, self._script, self._seen = report, program, script, seen
        self._origins = origins = program.origins
        self._stacks = {name: list(map(program.lines.placed, stack)) for name, stack in report.stacks.items()}
        # The system's frames are left out: a fault in `memcpy` is its caller's.
        self._fault, self._freed, self._allocated, self._owner = (
            [frame for frame in self._stacks.get(name, ()) if origins.is_own(frame.file)]
            for name in ("fault", "freed", "allocated", "owner")
        )

    def facts(self) -> dict[str, object]:
        report, inside = self._report, (frame for frame in self._fault if not self._origins.is_probe(frame.file))
        recurses = report.kind == "stack-overflow" and len(self._calls(self._fault)) > _PLAIN_DEPTH
        return {
            "names": report.names,
            "message": report.message[:1000],
            "site": next(([self._origins.path(frame.file), frame.line] for frame in inside), None),
            "by_probe": self._ends_in_probe(self._fault) or recurses,
            "excuse": None,
            "detail": "",
            "crash": True,
            "through_cited": self._is_through_cited(),
            "misuse": self._misuse() or by_text(report, self._script, self._program.uses_unset) or "",
        }

    def _is_through_cited(self) -> bool:
        # What a function returns and the probe never frees leaks too.
        if self._report.kind == "memory-leak" or may_be_wild(self._report, self._script):
            return False
        # The code asked a callback for memory, and may have been given too little.
        if self._ends_in_probe(self._allocated) and self._calls(self._allocated) != self._allocated and not self._freed:
            return False
        # A block that was right for the call that made it is not shown to be too small by a later one.
        is_too_small = self._report.kind == "heap-buffer-overflow" and self._is_of_this_call(self._allocated)
        frames = (*self._fault, *self._freed, *(self._allocated if is_too_small else ()))
        return any(self._origins.is_cited(frame.file, frame.line) for frame in frames)

    def _misuse(self) -> str | None:
        kind, region, address = self._report.kind, self._report.region, self._report.address
        if self._ends_in_probe(self._freed):
            return "freed that memory itself"
        if kind.startswith("stack-use-after") and self._ends_in_probe(self._owner):
            return "let a variable of its own go out of scope"
        if kind.endswith("-mismatch") and self._ends_in_probe(self._allocated):
            return "allocated that memory in another way than the code frees it"
        if kind == "stack-overflow" and self._seen.depth in _SPENT_STACK:
            return "had used most of the stack when it made its last call"
        passed, declaration = self._last_call()
        if kind == "bad-free" and (name := next((name for name in passed if passed[name] == address), None)):
            return f"passes as `{name}`, which the code frees, what was not allocated"
        # In a loop, two calls have the same stack.
        if self._freed and not (self._is_of_this_call(self._freed) and self._seen.has_freed):
            name = next((name for name, value in passed.items() if value in region), None)
            return name and f"passes as `{name}` what an earlier call of its own had freed"
        is_overrun = kind.endswith("buffer-overflow") or kind == "unknown-crash"
        if is_overrun and region and not (self._allocated and self._is_of_this_call(self._allocated)):
            stray = stray_pointer(region, address or region.stop, passed)
            return stray or overstated_length(region, passed, declaration)
        return None

    def _last_call(self) -> tuple[dict[str, int], str]:
        """The arguments of the probe's call into the repository, and the source that declares them."""
        stack = self._stacks.get("fault", [])
        at = next((at for at, frame in enumerate(stack) if self._origins.is_probe(frame.file)), 0)
        if not at or not (path := self._origins.path(stack[at - 1].file)):
            return {}, ""
        around = [
            function
            for unit in self._program.units.values()
            for function in unit.functions.values()
            if function.line <= stack[at - 1].line <= function.last_line and self._origins.path(function.file) == path
        ]
        if not around:
            return {}, ""
        function = max(around, key=lambda function: function.line)
        rows = self._program.text_of(path).split("\n")[: function.line][-_DECLARATION_LINES:]
        passed = {name: self._seen.arguments[number] for number, name in sorted(function.parameters.items())}
        return passed, "\n".join([*rows[:-1], "".join(rows[-1:]).partition("{")[0]])

    def _calls(self, stack: list[Frame]) -> list[Frame]:
        return [frame for frame in stack if self._origins.is_probe(frame.file)]

    def _ends_in_probe(self, stack: list[Frame]) -> bool:
        return bool(self._calls(stack[:1]))

    def _is_of_this_call(self, stack: list[Frame]) -> bool:
        return self._calls(stack) == self._calls(self._fault)
