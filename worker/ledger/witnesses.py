"""Witness rows. They are only ever added: the database refuses anything else."""

import time
from collections.abc import Iterable, Iterator

from sqlalchemy import Connection, select

from worker.ledger.database import insert_new
from worker.ledger.schema import witnesses
from worker.model.digest import digest
from worker.model.witness import Step, Witness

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


def of_review(connection: Connection, review: str, finding: str | None = None) -> Iterator[tuple[str, Witness]]:
    """By finding id, oldest first; of all the findings, or of one."""
    query = select(witnesses.c.finding_id, *witnesses.c[_FIELDS]).where(witnesses.c.review_id == review)
    if finding is not None:
        query = query.where(witnesses.c.finding_id == finding)
    for name, *said in connection.execute(query.order_by(witnesses.c.id)):
        yield name, Witness(*said)


def gave_up(connection: Connection, review: str, step: Step) -> bool:
    """Whether the step has ever come out `not_run` for a finding of the review."""
    query = select(witnesses.c.id).filter_by(review_id=review, step=step, outcome="not_run").limit(1)
    return connection.scalar(query) is not None
