import os

import pytest

from receipts import keys
from tests.repository import commit, git
from tests.worker.shop import CODE, NAME
from worker.service.operator import add_repository
from worker.service.settings import Settings


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    for name in [name for name in os.environ if name.startswith("PROOFTIER_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def repo(tmp_path):
    commit(tmp_path / "shop", {"cart.py": CODE})
    return tmp_path / "shop"


@pytest.fixture
def head(repo):
    return git(repo, "rev-parse", "HEAD")


@pytest.fixture
def key(tmp_path):
    """The private key's file. The public one is beside it."""
    return keys.generate(tmp_path / "ci")[0]


@pytest.fixture
def stranger(tmp_path):
    return keys.generate(tmp_path / "stranger")[0]


@pytest.fixture
def settings(tmp_path):
    return Settings(data=tmp_path / "data", retry_seconds=0.001, sandbox="docker")


@pytest.fixture
def ledger(settings, repo, key):
    """With the shop added and its key trusted."""
    ledger = settings.migrated_ledger()
    add_repository(ledger, NAME, str(repo), [keys.read_public(key.with_suffix(".pub").read_bytes())])
    yield ledger
    ledger.close()
