"""What a Python lock file comes to, whatever its kind."""

import tomllib
from dataclasses import dataclass
from typing import Any

from sandbox.locks.projects import Project


@dataclass(frozen=True)
class Plan:
    # Lines of a requirements file.
    wanted: list[str]
    # The repository's own projects, which are never installed.
    projects: list[Project]
    # A version specifier.
    python: str = ""
    # With None, `wanted` is complete and nothing is resolved.
    constraints: list[str] | None = None


def parse_lock(text: str) -> dict[str, Any]:
    """Raises ValueError."""
    document = tomllib.loads(text)
    if "package" not in document:
        raise ValueError("it lists no packages")
    return document
