"""Builds the sandbox images, also where no container registry can be reached."""

from collections.abc import Callable
from pathlib import Path

from sandbox.languages.names import RUNNABLE

LANGUAGES = RUNNABLE


class BuildError(Exception):
    """Its text is one sentence with the remedy."""


def build(language: str, *, base: str | None, ca_bundle: Path | None, say: Callable[[str], None]) -> str:
    """Build the language's image and return its name."""
    from sandbox.backends.docker.building import build_image

    return build_image(language, base=base, ca_bundle=ca_bundle, say=say)
