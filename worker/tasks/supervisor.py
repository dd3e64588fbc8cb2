"""`prooftier worker`: a Celery worker for each queue, so that probes hold up nothing else, and the sweeper."""

import logging
import multiprocessing
import multiprocessing.connection
import os
from collections.abc import Sequence
from contextlib import nullcontext, suppress

from worker.model.errors import BadInput, Unfinished
from worker.model.work import PROBES_AT_ONCE, Queue
from worker.service.embedded import reaper
from worker.service.settings import Settings
from worker.tasks.broker import Sweeper, make_app
from worker.tasks.pool import run_pool

log = logging.getLogger(__name__)

_CONCURRENCY: dict[Queue, int] = {Queue.REVIEWS: min(os.cpu_count() or 1, 4), Queue.PROBES: PROBES_AT_ONCE}


def supervise(settings: Settings, queues: Sequence[Queue], concurrency: int | None) -> None:
    """Runs until SIGTERM or SIGINT, and then lets the work under way end."""
    if settings.broker_url is None:
        reason = (
            "A worker needs Redis; set PROOFTIER_BROKER_URL to redis://HOST:PORT/0, or use `prooftier serve` alone."
        )
        raise BadInput("bad_setting", reason)
    settings.migrated_ledger().close()
    # Forked now, before this process has a thread or a connection.
    forks = multiprocessing.get_context("fork")
    pools = [
        forks.Process(target=run_pool, args=(settings, settings.broker_url, queue, concurrency or _CONCURRENCY[queue]))
        for queue in queues
    ]
    for pool in pools:
        pool.start()
    sweeper = Sweeper(make_app(settings.broker_url), settings.ledger())
    log.info("Working on %s.", " and ".join(queues))
    try:
        with suppress(KeyboardInterrupt), sweeper.crew(), reaper(settings) if Queue.PROBES in queues else nullcontext():
            multiprocessing.connection.wait([pool.sentinel for pool in pools])
            raise Unfinished("pool_exited", "A Celery worker exited; see the log above, and start this one again.")
    finally:
        for pool in pools:
            pool.terminate()
        for pool in pools:
            pool.join()
