"""The ledger, for the commands that run beside it."""

import atexit
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from worker.ledger.database import Ledger


def open_ledger() -> "Ledger":
    """Up to date, and closed when the command ends: only then does SQLite move its log into the ledger's one file."""
    from worker.service.settings import read_settings

    ledger = read_settings().migrated_ledger()
    atexit.register(ledger.close)
    return ledger
