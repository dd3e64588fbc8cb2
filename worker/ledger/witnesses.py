"""Witness rows. They are only ever added: the database refuses anything else."""

import time
from collections.abc import Iterable, Iterator

from sqlalchemy import Connection, select

from worker.ledger.database import insert_new
from worker.ledger.schema import witnesses
from worker.model.digest import digest
from worker.model.witness import Witness

_FIELDS = ("step", "outcome", "code", "reason", "evidence")


def append(connection: Connection, review: str, seen: Iterable[tuple[str, Witness]]) -> None:
    """Add witnesses by finding id. One that is there already is skipped, so work may be done twice."""
    now, rows = time.time(), []
    for finding, witness in seen:
        said = {field: getattr(witness, field) for field in _FIELDS}
        keys = {"review_id": review, "finding_id": finding, "digest": digest(said)}
        rows.append(said | keys | {"tier": witness.tier, "created_at": now})
    if rows:
        connection.execute(insert_new(witnesses), rows)


def of_review(connection: Connection, review: str) -> Iterator[tuple[str, Witness]]:
    """By finding id, oldest first."""
    query = select(witnesses.c.finding_id, *witnesses.c[_FIELDS]).where(witnesses.c.review_id == review)
    for finding, *said in connection.execute(query.order_by(witnesses.c.id)):
        yield finding, Witness(*said)
