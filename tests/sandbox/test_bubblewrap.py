"""What only bubblewrap can get wrong: its store of trees, and a machine that forbids it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from sandbox.backends.bubblewrap.backend import open_bubblewrap
from sandbox.backends.bubblewrap.folders import Folders
from tests.sandbox.proofs import fresh_tree, prove_mean


def test_an_expired_tree_is_reaped_only_when_nobody_uses_it(tmp_path):
    folders = Folders(tmp_path / "store")
    with folders.holding(fresh_tree()) as young, folders.holding(fresh_tree()) as old:
        os.utime(old, (0, 0))
        assert folders.reap() == 0
    assert (folders.reap(), list((tmp_path / "store").iterdir())) == (1, [young])


def test_what_a_killed_loader_left_is_never_used_and_is_reaped(tmp_path):
    tree, store = fresh_tree(), tmp_path / "store"
    program = f"""
import os, pathlib
from sandbox.backends.bubblewrap.folders import Folders
class Dying:
    def digest(self): return {tree.digest()!r}
    def files(self):
        yield "half.py", 0o100644, b""
        os._exit(9)
Folders(pathlib.Path({str(store)!r})).holding(Dying()).__enter__()
"""
    assert subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[2]).returncode == 9
    folders = Folders(store)
    with folders.holding(tree) as folder:
        assert sorted(path.name for path in (folder / "repository").iterdir()) == ["lib.py", "salt"]
        assert (folders.reap(), list(store.iterdir())) == (1, [folder])


def test_a_store_that_others_can_write_to_is_refused(tmp_path):
    tmp_path.chmod(0o777)
    result = prove_mean(open_bubblewrap(tmp_path), fresh_tree())
    assert (result.code, "private folder" in result.reason) == ("engine_failed", True)


@pytest.mark.parametrize("program", ["/bin/false", "/dev/null"])
def test_a_bubblewrap_that_cannot_seal_is_unavailable(monkeypatch, program):
    monkeypatch.setattr("shutil.which", lambda name: program)
    assert "user namespaces" in open_bubblewrap().reason
