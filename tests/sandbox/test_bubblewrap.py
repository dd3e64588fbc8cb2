"""What only bubblewrap can get wrong: its store of trees, and a machine that forbids it."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from sandbox.backends.bubblewrap.backend import open_bubblewrap
from sandbox.backends.bubblewrap.folders import Folders
from sandbox.health import examine
from sandbox.probe.reading import read_probe
from sandbox.proof import Place, reproduce
from tests.sandbox.proofs import Files, fresh_tree, prove_mean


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


def test_a_program_in_the_workers_home_is_shown_without_the_home_and_a_shim_is_passed_over(monkeypatch):
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        home = Path(folder)
        home.chmod(0o755)
        scripts = {"node": f"exec {home}/manager", "esbuild": f'exec {shutil.which("esbuild")} "$@" # from home'}
        for name, script in scripts.items():
            (home / name).write_text(f"#!/bin/sh\n{script}\n")
            (home / name).chmod(0o755)
        monkeypatch.setenv("PATH", f"{home}:{os.environ['PATH']}")
        monkeypatch.setenv("HOME", folder)
        source = f"""const fs = require("fs");
exports.look = () => [fs.existsSync("{home}"), fs.readFileSync("/runtime/bin/esbuild").includes("from home")].join();
"""
        probe = read_probe({"script": 'console.log(require("./a").look())', "expect": {"prints": "false,true"}}, "a.js")
        result = reproduce(open_bubblewrap(), Files({"a.js": source}), Place("a.js", 2), probe)
    assert result.code == "reproduced", result.reason


def test_without_node_python_still_works_and_javascript_gets_the_remedy(monkeypatch):
    monkeypatch.setattr("sandbox.backends.bubblewrap.node._installed", lambda name: [])
    backend = open_bubblewrap()
    assert examine(backend, "python").ok
    assert "`apt-get install nodejs`" in examine(backend, "typescript").reason
