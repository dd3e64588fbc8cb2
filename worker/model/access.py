"""What a token may do."""

from dataclasses import dataclass
from enum import StrEnum


class Scope(StrEnum):
    SUBMIT = "submit"
    UPLOAD = "upload"
    READ = "read"
    DISMISS = "dismiss"


@dataclass(frozen=True)
class Grant:
    scopes: frozenset[str]
    # None for every repository.
    repository: str | None = None

    def covers(self, repository: str) -> bool:
        return self.repository is None or self.repository.lower() == repository.lower()
