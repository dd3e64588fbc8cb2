"""The supervisor's side of the page that `witness.c` and the marks write to."""

from __future__ import annotations

import os
import struct
from typing import NamedTuple

from ..common.seal import memory_file

STARTED, RAN, ENDED, PATCHED, CALLS, ARGUMENTS = 0, 4, 8, 12, 16, 24
_HEAD = struct.Struct("4I11Q")
_BYTES = 1 << 20


class Seen(NamedTuple):
    started: bool
    ran: bool
    # `main` returned, or the probe's own code called `exit`.
    ended: bool
    # The number of a patch that took effect, from 1.
    patched: int
    # How many calls the probe's own code has made, and the registers that held the last one's arguments.
    calls: int
    arguments: tuple[int, ...]
    # The bytes of stack in use at that call, if it was on the main thread.
    depth: int
    # Anything was freed during that call.
    has_freed: bool
    text: str


class Page:
    def __init__(self) -> None:
        self.descriptor = memory_file()
        os.ftruncate(self.descriptor, _BYTES)

    def read(self) -> Seen:
        head = _HEAD.unpack(os.pread(self.descriptor, _HEAD.size, 0))
        started, ran, ended, patched, calls, *arguments, bottom, top, at_free, size = head
        text = os.pread(self.descriptor, min(size, _BYTES), _HEAD.size).decode(errors="replace")
        last_call = tuple(arguments), top - bottom, at_free == calls
        return Seen(bool(started), bool(ran), bool(ended), patched, calls, *last_call, text)

    def close(self) -> None:
        os.close(self.descriptor)
