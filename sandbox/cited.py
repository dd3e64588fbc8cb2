"""The cited file, read from a tree and made into a task for its language's harness."""

from collections.abc import Mapping

from sandbox import limits
from sandbox.fault import Fault, brief
from sandbox.languages import language_named
from sandbox.languages.interface import Cited
from sandbox.probe import Probe
from sandbox.tree import Tree

NO_LINE = "The finding has no line to watch; give `line`, or a `quote` that is in the file as written."


def source_of(tree: Tree, path: str) -> bytes:
    if (source := tree.read(path)) is None:
        raise Fault("cited_file_missing", f"{brief(path)} is not a file of the source; check the path.")
    return source


def unwatched(tree: Tree, path: str | None) -> Cited | None:
    """A run that watches no line still needs the file: its place decides which project can be imported."""
    source = tree.read(path) if path else None
    return Cited(path, source, None) if path and source is not None else None


def task_for(probe: Probe, cited: Cited | None) -> Mapping[str, object]:
    if cited and len(cited.source) > limits.CITED_FILE_BYTES:
        size = limits.CITED_FILE_BYTES >> 20
        raise Fault("cited_file_unreadable", f"{brief(cited.path)} is over {size} MiB, too large to watch as it runs.")
    return language_named(probe.language).task(probe, cited)
