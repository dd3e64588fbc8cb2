"""One Celery worker, with a pool of processes for one queue."""

import logging
import os
import socket
import warnings
from functools import cache

from celery.exceptions import SecurityWarning
from celery.platforms import set_pdeathsig  # type: ignore[attr-defined]

from worker.model.errors import Unfinished
from worker.model.work import Queue
from worker.service.runner import Runner
from worker.service.settings import Settings
from worker.tasks.broker import WAKE, Sweeper, make_app, queue_name

log = logging.getLogger(__name__)


def run_pool(settings: Settings, broker_url: str, queue: Queue, concurrency: int) -> None:
    set_pdeathsig("SIGKILL")
    # The warning is about pickles, and these messages are JSON.
    warnings.simplefilter("ignore", SecurityWarning)
    app = make_app(broker_url)

    @cache
    def equipment() -> tuple[Runner, Sweeper]:
        """Made on a process's first message, and so after the fork."""
        ledger = settings.ledger()
        return Runner(ledger, settings), Sweeper(app, ledger)

    @app.task(name=WAKE, shared=False)
    def wake() -> None:
        runner, sweeper = equipment()
        try:
            if runner.work_one(queue):
                sweeper.sweep()
        except Unfinished as error:
            log.warning("%s", error)

    app.Worker(
        hostname=f"{queue}-{os.getpid()}@{socket.gethostname()}",
        queues=[queue_name(queue)],
        concurrency=concurrency,
        loglevel=logging.WARNING,
        quiet=True,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    ).start()
