"""The oldest Python, whose exceptions and instructions tell less, and the one that evaluates annotations late."""

import pytest

from sandbox.environments import conda
from sandbox.environments.installer import Installer
from tests.sandbox.search.searches import BRIEF, script_of, searched

CHECKED_ONLY = """
import dataclasses, typing
if typing.TYPE_CHECKING:
    from collections.abc import Sequence
    from absent import Sink
"""
LATE = {
    "a function": "def top(rows: Sequence[int], sink: Sink = None) -> Sink:\n    return rows[0]  # cited",
    "a class": (
        "class Box:\n    sink: Sink\n    def __init__(self, rows: Sequence[int]):\n        self.rows = rows\n"
        "    def top(self) -> Sink:\n        return self.rows[0]  # cited"
    ),
    "a dataclass": (
        "@dataclasses.dataclass\nclass Box:\n    rows: Sequence[int]\n"
        "    def top(self):\n        return self.rows[0]  # cited"
    ),
    "a TypedDict": (
        "class Box(typing.TypedDict):\n    rows: Sequence[int]\ndef top(box: Box):\n    return box['rows'][0]  # cited"
    ),
}


def python(backend, version):
    return Installer(backend).runtimes(conda.python(version))


@pytest.mark.parametrize("source", LATE.values(), ids=LATE)
def test_a_name_that_only_a_type_checker_imports_is_read_in(on_bubblewrap, source):
    proof = searched(on_bubblewrap, CHECKED_ONLY + source, "IndexError", environment=python(on_bubblewrap, "3.14"))
    assert "[]" in script_of(proof)


def test_an_attribute_that_is_only_declared_proves_nothing_on_the_oldest_python(on_bubblewrap):
    source = "class A:\n    name: str\n    def f(self):\n        return self.name  # cited"
    proof = searched(on_bubblewrap, source, "AttributeError", seconds=BRIEF, environment=python(on_bubblewrap, "3.9"))
    assert proof.code == "search_on_purpose"
