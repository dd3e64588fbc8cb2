"""The base control and the proof of deleted lines, whose tasks watch no line or have no cited file."""

import pytest

from sandbox.controls import Base
from sandbox.probe.reading import read_probe
from sandbox.proof import Place, reproduce
from tests.sandbox.javascript.proofs import TYPE_ERROR, assert_code
from tests.sandbox.proofs import Files

ROWS = ["export function first(rows) {", "  if (!rows.length) return 0;", "  return rows[0].n;", "}"]
GUARDED, UNGUARDED = "\n".join(ROWS), "\n".join(ROWS[:1] + ROWS[2:])


def prove_change(backend, place, before, **change):
    probe = read_probe({"call": f"{place.path}:first", "args": [[]], "expect": TYPE_ERROR}, place.path)
    base = Base(Files({place.path: before}), place.path, **change)
    return reproduce(backend, Files({place.path: UNGUARDED}), place, probe, base=base)


def test_the_base_shows_the_behaviour_too(on_bubblewrap):
    result = prove_change(on_bubblewrap, Place("lib.mjs", 2), UNGUARDED + "\n")
    assert (result.code, result.origin.outcome) == ("reproduced", "pre_existing"), result.reason


@pytest.mark.parametrize("path", ["lib.mjs", "lib.ts"])
def test_a_deleted_guard(on_bubblewrap, path):
    edits = ((range(2, 3), range(2, 2)),)
    result = prove_change(on_bubblewrap, Place(path, 2, side="LEFT"), GUARDED, edits=edits)
    assert_code(result, "reproduced")
    assert [run.returned for _, run in result.controls] == ["0", "0"]
