"""What only the operator may do. No request reaches these, so none can make a worker fetch a URL or trust a key."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from grounding.source import SourceError
from grounding.source.git import open_repository
from receipts.keys import PublicKey
from worker.ledger import repositories, tokens
from worker.ledger.database import Ledger
from worker.model.access import Grant
from worker.model.errors import BadInput

_NAME = re.compile(r"[\w.~-]+(/[\w.~-]+)*")
# Git's own test: a colon before any slash makes it a URL.
_REMOTE = re.compile(r"[^/:]+:(?!:)")


def add_repository(
    ledger: Ledger, name: str, location: str, keys: Iterable[PublicKey], images: Mapping[str, str] | None = None
) -> tuple[int, dict[str, str]]:
    """Gives the number of keys that are now trusted for it, and the images that are now named."""
    if not _NAME.fullmatch(name):
        raise BadInput("bad_name", "That is not a repository's name; give one such as acme/shop, and then its URL.")
    url = location if _REMOTE.match(location) else _git_folder(Path(location))
    with ledger.write() as connection:
        repositories.add(connection, name, url, {key.id: key.pem for key in keys})
        added = repositories.named(connection, name).id
        repositories.name_images(connection, added, images or {})
        return len(repositories.keys(connection, name)), repositories.images(connection, added)


def create_token(ledger: Ledger, grant: Grant) -> str:
    with ledger.write() as connection:
        return tokens.create(connection, grant)


def _git_folder(folder: Path) -> str:
    try:
        repository, inside = open_repository(folder)
    except SourceError as error:
        raise BadInput("bad_repository", str(error)) from None
    if inside:
        raise BadInput("bad_repository", f"{folder} is inside a repository; name its root, {repository.workdir}.")
    return str(folder.resolve())
