"""One module for each language that probes can be written in."""

from importlib import import_module
from typing import cast

from sandbox.languages.interface import Language
from sandbox.languages.names import RUNNABLE


def language_named(name: str) -> Language:
    """Imported on first use, so that a Python probe does not wait for another language's parser."""
    return cast(Language, import_module(f"{__name__}.{RUNNABLE[name]}"))
