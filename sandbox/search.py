"""A search for arguments that raise an exception through the cited lines, and the proof of what it finds."""

from sandbox.backends.interface import Backend
from sandbox.controls import Base
from sandbox.environment import Environment
from sandbox.place import Place
from sandbox.probe import Probe
from sandbox.reproduction import Reproduction
from sandbox.tree import Tree


def search(
    backend: Backend,
    tree: Tree,
    place: Place,
    probe: Probe,
    environment: Environment = Environment(),
    *,
    seconds: float,
    text: str = "",
    suggestion: str | None = None,
    base: Base | None = None,
) -> Reproduction:
    """`probe` has the form `Search`, and `text` is the finding's. Finding nothing is an outcome, and never raises."""
    raise NotImplementedError
