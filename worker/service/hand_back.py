"""Ends the probes and installs of a process that must stop.

A job whose container goes away is put off, as after any fault of the engine, so another worker can take it at once.
Other work, and anything under bubblewrap, dies with the process and is done again when its lease runs out.
"""

import logging
from collections.abc import Callable
from contextlib import closing, suppress

from sandbox.backends.docker import labels
from sandbox.backends.docker.engine import ENGINE_ERRORS, connect
from sandbox.backends.interface import Unavailable

log = logging.getLogger(__name__)

HAND_BACK_SECONDS = 5
_ROUNDS = 10


def hand_back_probes(has_ended: Callable[[float], bool]) -> None:
    """`has_ended` waits that long for the work to end. It takes rounds, since a proof may start another container."""
    api = connect()
    if isinstance(api, Unavailable):
        return
    # Of every kind: `probe`, and for an install `build` and `loader`.
    own = labels.owned("probe", 0)
    wanted = [f"{label}={own[label]}" for label in (labels.MACHINE, labels.PROCESS)]
    api.timeout = HAND_BACK_SECONDS
    with closing(api):
        for _ in range(_ROUNDS):
            with suppress(*ENGINE_ERRORS):
                for container in api.containers(all=True, filters={"label": wanted}):
                    log.warning("A probe or an install outlasted PROOFTIER_STOP_SECONDS, and is handed back.")
                    api.remove_container(container["Id"], v=True, force=True)
            if has_ended(HAND_BACK_SECONDS / _ROUNDS):
                return
