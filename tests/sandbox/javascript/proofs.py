"""Whole proofs of JavaScript and TypeScript in one call."""

from textwrap import dedent

from sandbox.probe import Probe
from sandbox.probe.reading import read_probe
from sandbox.proof import Place, reproduce
from tests.sandbox.proofs import Files

# `first([])` throws a TypeError, and `first([{ n: 7 }])` gives 7.
FIRST = "function first(rows) {\n  return rows[0].n; // cited\n}\n"
COMMONJS = FIRST + "exports.first = first;\n"
MODULE = "export " + FIRST
ESM_PACKAGE = {"package.json": '{"type": "module"}'}
TYPE_ERROR = {"raises": "TypeError"}
SEVEN = {"prints": "7"}


def prove(
    backend, source, script=None, expect=None, *, path="lib.js", beside=None, installed=None, suggestion=None, **fields
):
    """The cited lines are those from the first to the last that has `// cited`."""
    source = dedent(source)
    cited = [number for number, row in enumerate(source.split("\n"), 1) if "// cited" in row]
    probe = read_probe({"script": script and dedent(script), "expect": expect, **fields}, path)
    assert isinstance(probe, Probe), probe
    tree = Files({path: source, **(beside or {})})
    tree = installed.under(tree) if installed else tree
    return reproduce(backend, tree, Place(path, cited[0], cited[-1]), probe, suggestion=suggestion)


def assert_code(result, code):
    assert result.code == code, (result.reason, [run.stderr.text for run in result.runs[:1]])
