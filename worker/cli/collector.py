"""How often Python looks for garbage. With its defaults, that is about a third of a short command's time."""

import atexit
import gc

_USUAL = gc.get_threshold()
# Imports and a check both build a great many small objects, and keep nearly all.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


def collect_seldom() -> None:
    """And not at all on the way out, so whatever must be closed has to be closed by name."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def collect_as_usual() -> None:
    """For a process that stays up, once its libraries are imported."""
    atexit.unregister(gc.freeze)
    gc.freeze()
    gc.set_threshold(*_USUAL)
