"""Receipts, kept as they were uploaded."""

import time
from collections.abc import Iterable

from sqlalchemy import Connection, select

from worker.ledger.schema import receipt_heads, receipts
from worker.model.result import ReceiptSummary


def add(
    connection: Connection, repository_id: int, envelope: bytes, summary: ReceiptSummary, heads: Iterable[str]
) -> tuple[int, bool]:
    """The row's id, and whether it is new."""
    key = {"digest": summary["id"], "signer": summary["signer"]}
    if known := connection.scalar(select(receipts.c.id).filter_by(**key)):
        return known, False
    row = key | {"repository_id": repository_id, "summary": summary, "envelope": envelope, "created_at": time.time()}
    receipt = connection.execute(receipts.insert().values(row).returning(receipts.c.id)).scalar_one()
    connection.execute(receipt_heads.insert(), [{"head": head, "receipt_id": receipt} for head in heads])
    return receipt, True


def serving(connection: Connection, repository_id: int, head: str) -> dict[int, ReceiptSummary]:
    """The receipts for a review of this commit, by row id, in the order of upload."""
    query = (
        select(*receipts.c["id", "summary"])
        .join(receipt_heads)
        .where(receipt_heads.c.head == head, receipts.c.repository_id == repository_id)
        .order_by(receipts.c.id)
    )
    return {row.id: row.summary for row in connection.execute(query)}


def envelope(connection: Connection, receipt: int) -> bytes:
    return bytes(connection.execute(select(receipts.c.envelope).where(receipts.c.id == receipt)).scalar_one())
