import json
import signal
import sys
from dataclasses import dataclass

import pytest

from tests.repository import write
from tests.worker.shop import CODE
from worker.cli import main


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.out, self.err
        return json.loads(self.out)


@pytest.fixture
def here(tmp_path, monkeypatch):
    """The current folder, which is the repository."""
    write(tmp_path / "shop", {"cart.py": CODE})
    monkeypatch.chdir(tmp_path / "shop")
    monkeypatch.setenv("PROOFTIER_DATA", str(tmp_path / "data"))
    return tmp_path / "shop"


@pytest.fixture
def run(here, monkeypatch, capsys):
    """The command line, in this process."""

    def prooftier(*words):
        monkeypatch.setattr(sys, "argv", ["prooftier", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            main()
        return Run(ended.value.code or 0, *capsys.readouterr())

    before = signal.getsignal(signal.SIGTERM)
    yield prooftier
    signal.signal(signal.SIGTERM, before)


@pytest.fixture
def scored(run, here):
    """The score of some text against one dimension of weight 5."""

    def score(text, *rules, name="report.md", flags=()):
        dimension = f"{{id: only, weight: 5, evidence-required: [{', '.join(rules)}]}}"
        (here / "rubric.yaml").write_text(f"gates: {{warn-below: 5, block-below: 2}}\ndimensions: [{dimension}]")
        write(here, {name: text})
        return run("score", name, "--rubric", "rubric.yaml", "--format", "json", *flags).json

    return score
