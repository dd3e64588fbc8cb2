"""Receipts, kept as they were uploaded."""

import time
from collections.abc import Iterable

from sqlalchemy import Connection, select

from worker.ledger.database import insert_new
from worker.ledger.schema import receipt_heads, receipts
from worker.model.result import ReceiptSummary


def add(
    connection: Connection, repository_id: int, envelope: bytes, summary: ReceiptSummary, heads: Iterable[str]
) -> int | None:
    """The new row's id; None if the receipt was there already."""
    row = {"repository_id": repository_id, "digest": summary["id"], "signer": summary["signer"], "summary": summary}
    receipt: int | None = connection.scalar(
        insert_new(receipts).values(**row, envelope=envelope, created_at=time.time()).returning(receipts.c.id)
    )
    if receipt is not None:
        connection.execute(insert_new(receipt_heads), [{"head": head, "receipt_id": receipt} for head in heads])
    return receipt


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
