"""What the rewritten code calls while it runs."""

from __future__ import annotations

import os
import sys

from .patches import assignment, mutation
from .raised import chain, describe, frames
from .record import CITED_LINE_RAN

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import FrameType
    from typing import NoReturn

    from .origin import Origins
    from .record import Record

_MOST_PASSED_OVER = 16


class Hooks:
    """In an ordinary run they only take notes."""

    class Tripwire(BaseException):
        """Raised by the cited lines when they are knocked out."""

    def __init__(self, record: Record) -> None:
        self._record, self._memory = record, record.memory

    def reach(self, value: object = None) -> object:
        self._memory[CITED_LINE_RAN] = 1
        return value

    def patched(self, how: str | None) -> None:
        if how:
            self._record.write("patched", ascii(how[:200])[1:-1])

    def assigning(self, target: object, attribute: str, imported: str | None) -> object:
        self.patched(assignment(target, attribute, imported))
        return target

    def mutating(self, target: object, imported: str | None, by_method: bool) -> object:
        # The quick test comes first: a probe may fill a list of its own a million times.
        if imported or (type(target) is dict and ("__name__" in target or target is sys.modules)):
            self.patched(mutation(target, imported, by_method))
        return target

    def setting(self, setter: Callable[..., object], imported: str | None) -> Callable[..., object]:
        """Stands in for `setattr`, `delattr` and their dunder methods, bound or not."""
        owner = getattr(setter, "__self__", None)
        is_bound = owner is not None and getattr(setter, "__name__", "").startswith("__")

        def checked(*arguments: object) -> object:
            target, attribute, *_ = (owner, *arguments) if is_bound else arguments
            self.assigning(target, str(attribute), imported)
            return setter(*arguments)

        return checked


class KnockOutHooks(Hooks):
    """The cited lines raise, and the probe is kept going, so that all that it does by itself still happens."""

    def __init__(self, record: Record, origins: Origins, guarded_lines: set[int]) -> None:
        super().__init__(record)
        self._origins, self._guarded_lines = origins, guarded_lines
        self._abandoned: set[str] = set()
        self._passed_over: list[dict[str, object]] = []

    def reach(self, value: object = None) -> NoReturn:
        super().reach()
        raise self.Tripwire

    def abandons(self, names: tuple[str, ...], guarded: bool) -> bool:
        """Whether the probe goes on after the exception that ended a statement, which would have bound `names`."""
        error = sys.exc_info()[1]
        if error is None or not self._record.is_set(CITED_LINE_RAN):
            return False
        if not self._is_tripwire(error) and not self._needs_abandoned_name(error):
            # Any other exception may be a consequence too, such as an index into a list that stayed empty. Were it
            # to end the control, a faked outcome further down would seem to have gone away.
            if guarded or not isinstance(error, Exception) or self._may_be_caught(sys._getframe(1)):
                return False
            self._pass_over(error)
        self._abandoned.update(names)
        return True

    def attempt(self, step: Callable[[], object]) -> object:
        try:
            return step()
        except BaseException:
            if not self.abandons((), True):
                raise
        return None

    def _is_tripwire(self, error: BaseException) -> bool:
        return any(isinstance(link, self.Tripwire) for link in chain(error))

    def _needs_abandoned_name(self, error: BaseException) -> bool:
        if not isinstance(error, NameError) or not self._origins.is_probe(frames(error)[-1][0]):
            return False
        return "*" in self._abandoned or not self._abandoned.isdisjoint(str(error).split("'")[1:2])

    def _may_be_caught(self, frame: FrameType) -> bool:
        while frame.f_code.co_name != "<module>":
            caller = frame.f_back
            if caller is None or not self._origins.is_probe(caller) or caller.f_lineno in self._guarded_lines:
                return True
            frame = caller
        return False

    def _pass_over(self, error: BaseException) -> None:
        facts = describe(error, self._origins)
        if facts not in self._passed_over:
            self._passed_over.append(facts)
            if len(self._passed_over) > _MOST_PASSED_OVER:
                os.abort()  # A control that cannot be reported in full must prove nothing.
            self._record.write("passed_over", self._passed_over)
