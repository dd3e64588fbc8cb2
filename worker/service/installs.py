"""Which probes may install their environment, and in which queue."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager

from worker.model.work import Claim, Installing
from worker.pipeline.reproduce import Prover
from worker.service.settings import Settings, is_listed

log = logging.getLogger(__name__)


class Provers:
    def __init__(self, settings: Settings) -> None:
        self._repositories = settings.install_repositories
        self._never, self._later, self._auto = (
            Prover(settings.sandbox, settings.search_seconds, installing)
            for installing in (Installing("never", _logged), Installing("later", _logged), Installing("auto", _logged))
        )

    def of(self, claim: Claim, repository: str) -> Prover:
        """The list is asked in the queue of installs too, since the operator may have shortened it meanwhile."""
        if not is_listed(repository, self._repositories):
            return self._never
        return self._auto if claim.may_install else self._later


@contextmanager
def _logged(title: str) -> Iterator[None]:
    started = time.monotonic()
    log.info("installing: %s", title)
    try:
        yield
    except Exception as error:
        log.warning("not installed: %s: %s", title, error)
        raise
    log.info("installed in %.1f s: %s", time.monotonic() - started, title)
