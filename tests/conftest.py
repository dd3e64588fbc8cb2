import gc

import pytest
from hypothesis import settings

from tests.issuer import Issuer

# Property tests are seeded, so that a failure is the same on every machine.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Collecting the tests imports every library, and none of that is garbage.
gc.disable()


def pytest_collection_finish():
    gc.freeze()
    gc.enable()


@pytest.fixture
def issuer():
    running = Issuer()
    yield running
    running.stop()
