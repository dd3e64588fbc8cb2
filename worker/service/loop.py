"""A thread that does something whenever it is nudged, and now and then in any case."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from typing import Self

from worker.model.errors import ProoftierError

log = logging.getLogger(__name__)


class Loop:
    """`step` returns true to be run again at once. No failure of a step ends the loop."""

    def __init__(self, name: str, step: Callable[[], object], seconds: float) -> None:
        self._step = step
        self._seconds = seconds
        self._nudged = threading.Event()
        self._stopping = False
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def nudge(self) -> None:
        self._nudged.set()

    def stop(self) -> None:
        """Start no further step."""
        self._stopping = True
        self.nudge()

    def join(self, seconds: float) -> None:
        self._thread.join(seconds)

    def _run(self) -> None:
        while not self._stopping:
            try:
                if self._step():
                    continue
            except ProoftierError as error:
                log.warning("%s: %s", self._thread.name, error)
            except Exception:
                log.exception("%s failed", self._thread.name)
            self._nudged.wait(self._seconds)
            self._nudged.clear()


class Crew:
    """Loops that start, wake and stop together. Work that outlasts the stop is safe: its lease runs out."""

    _STOP_SECONDS = 20

    def __init__(self, loops: Sequence[Loop]) -> None:
        self._loops = loops

    def __enter__(self) -> Self:
        for loop in self._loops:
            loop.start()
        return self

    def nudge(self) -> None:
        for loop in self._loops:
            loop.nudge()

    def __exit__(self, *_: object) -> None:
        deadline = time.monotonic() + self._STOP_SECONDS
        for loop in self._loops:
            loop.stop()
        for loop in self._loops:
            loop.join(max(0, deadline - time.monotonic()))
