"""Bearer tokens. Only their digests are stored: 256 random bits need no salt and no slow hash."""

import secrets
import time

from sqlalchemy import Connection, select

from worker.ledger.repositories import named
from worker.ledger.schema import repositories, tokens
from worker.model.access import Grant
from worker.model.digest import digest


def create(connection: Connection, grant: Grant) -> str:
    token = f"pt_{secrets.token_urlsafe(32)}"
    repository_id = None if grant.repository is None else named(connection, grant.repository).id
    connection.execute(
        tokens.insert().values(
            digest=digest(token), scopes=sorted(grant.scopes), repository_id=repository_id, created_at=time.time()
        )
    )
    return token


def grant_of(connection: Connection, token: str) -> Grant | None:
    query = select(tokens.c.scopes, repositories.c.name).outerjoin(repositories).where(tokens.c.digest == digest(token))
    row = connection.execute(query).first()
    return Grant(frozenset(row.scopes), row.name) if row else None
