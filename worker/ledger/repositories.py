"""The repositories and organisations that the operator has added, with the images named for each.

An organisation is a row named like `acme/*`. Its members get rows of their own as they are first used.
"""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field

from sqlalchemy import Connection, Select, select

from worker.ledger.database import insert_new
from worker.ledger.schema import named_images, repositories
from worker.model.errors import NotFound

# A submitter chooses this part and it goes into a URL or a path, where it must be one plain segment. With an ending of
# `.git` it would be a second name for another member.
_MEMBER = re.compile(r"(?P<organisation>[\w.~/-]+)/(?!.*\.\.)[a-z0-9_][a-z0-9_.-]{0,99}(?<!\.git)(?<!\.)")


@dataclass(frozen=True)
class Repository:
    id: int
    name: str
    # It may hold a password.
    url: str = field(repr=False)


def is_organisation(name: str) -> bool:
    return name.endswith("/*")


def add(connection: Connection, name: str, url: str) -> Repository:
    """Add a repository or an organisation, or set the URL of a known one. A member leaves its organisation."""
    connection.execute(insert_new(repositories).values(name=name.lower(), url=url, created_at=time.time()))
    connection.execute(repositories.update().filter_by(name=name.lower()).values(url=url, organisation_id=None))
    added = Repository(*connection.execute(_called(name)).one())
    for member in connection.execute(select(*repositories.c["id", "name"]).filter_by(organisation_id=added.id)).all():
        connection.execute(repositories.update().filter_by(id=member.id).values(url=_url_of(member.name, url)))
    return added


def named(connection: Connection, name: str) -> Repository:
    """One that has a row, and is no organisation. It writes nothing."""
    if not is_organisation(name) and (found := _find(connection, name)):
        return found
    if is_organisation(name):
        raise NotFound("unknown_repository", f"{name} stands for an organisation; name one of its repositories.")
    if organisation_of(connection, name):
        raise NotFound("unknown_repository", f"Nothing has been sent for {name} yet; submit a review of it first.")
    raise _unknown(name)


def enrol(connection: Connection, name: str) -> Repository:
    """As `named`, but a member that is new gets its row. Call it in `Ledger.write`, which keeps `add` out."""
    if organisation := organisation_of(connection, name):
        row = {"name": name.lower(), "url": _url_of(name, organisation.url), "organisation_id": organisation.id}
        connection.execute(insert_new(repositories).values(**row, created_at=time.time()))
    return named(connection, name)


def for_operator(connection: Connection, name: str) -> Repository:
    """As `enrol`, but it may be an organisation."""
    return _find(connection, name) or enrol(connection, name)


def require(connection: Connection, name: str) -> None:
    """Raises where `for_operator` would, and writes nothing."""
    if not (_find(connection, name) or organisation_of(connection, name)):
        raise _unknown(name)


def organisation_of(connection: Connection, name: str) -> Repository | None:
    """The one that it belongs to, or would on its first use. None for a repository that was added by name."""
    member = _MEMBER.fullmatch(name.lower())
    if member is None:
        return None
    own = connection.execute(select(repositories.c.organisation_id).filter_by(name=name.lower())).first()
    return None if own and own.organisation_id is None else _find(connection, f"{member['organisation']}/*")


def listed(connection: Connection) -> list[Repository]:
    query = select(*repositories.c["id", "name", "url"])
    return sorted((Repository(*row) for row in connection.execute(query)), key=lambda each: each.name)


def lock(connection: Connection, repository_id: int) -> None:
    """Other writers that lock it wait for this transaction. SQLite has only one writer in any case."""
    connection.execute(select(repositories.c.id).filter_by(id=repository_id).with_for_update(key_share=True))


def name_images(connection: Connection, repository_id: int, images: Mapping[str, str]) -> None:
    """Set the image of each of these places. An empty name removes it."""
    own = named_images.c.repository_id == repository_id
    connection.execute(named_images.delete().where(own, named_images.c.place.in_(images)))
    for place, image in images.items():
        if image:
            connection.execute(named_images.insert(), {"repository_id": repository_id, "place": place, "image": image})


def images(connection: Connection, repository_id: int) -> dict[str, str]:
    """A member's are its organisation's."""
    source = connection.scalar(select(repositories.c.organisation_id).filter_by(id=repository_id)) or repository_id
    query = select(*named_images.c["place", "image"]).where(named_images.c.repository_id == source)
    return {row.place: row.image for row in connection.execute(query.order_by(named_images.c.place))}


def _called(name: str) -> Select[int, str, str]:
    return select(*repositories.c["id", "name", "url"]).where(repositories.c.name == name.lower())


def _find(connection: Connection, name: str) -> Repository | None:
    row = connection.execute(_called(name)).first()
    return Repository(*row) if row else None


def _unknown(name: str) -> NotFound:
    reason = f"The repository {name} is not known here; the operator adds it with `prooftier repo add`."
    return NotFound("unknown_repository", reason)


def _url_of(member: str, pattern: str) -> str:
    """The last `*` is the place: an earlier one is part of a password."""
    before, _, after = pattern.rpartition("*")
    return before + member.lower().rpartition("/")[2] + after
