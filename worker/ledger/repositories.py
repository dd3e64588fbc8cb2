"""The repositories that the operator has added, and the keys trusted for each."""

import time
from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, select

from worker.ledger.database import insert_new
from worker.ledger.schema import repositories, trusted_keys
from worker.model.errors import NotFound


@dataclass(frozen=True)
class Repository:
    id: int
    name: str
    url: str


def add(connection: Connection, name: str, url: str, keys: Mapping[str, str]) -> None:
    """Add a repository, or set the URL of a known one. The keys, as PEM by id, join those already trusted."""
    connection.execute(insert_new(repositories).values(name=name.lower(), url=url, created_at=time.time()))
    repository = named(connection, name)
    connection.execute(repositories.update().where(repositories.c.id == repository.id).values(url=url))
    for key_id, pem in keys.items():
        row = {"repository_id": repository.id, "key_id": key_id, "pem": pem, "created_at": time.time()}
        connection.execute(insert_new(trusted_keys), row)


def named(connection: Connection, name: str) -> Repository:
    query = select(*repositories.c["id", "name", "url"]).where(repositories.c.name == name.lower())
    if row := connection.execute(query).first():
        return Repository(*row)
    reason = f"The repository {name} is not known here; the operator adds it with `prooftier repo add`."
    raise NotFound("unknown_repository", reason)


def keys(connection: Connection, name: str) -> list[str]:
    """The trusted keys as PEM; none for an unknown repository."""
    query = select(trusted_keys.c.pem).join(repositories).where(repositories.c.name == name.lower())
    return list(connection.scalars(query))
