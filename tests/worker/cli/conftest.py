from contextlib import closing, suppress

import docker
import pytest
from docker.errors import NotFound

from tests.worker.shop import prooftier


@pytest.fixture
def engine():
    with closing(docker.from_env()) as client:
        yield client.api


@pytest.fixture
def build(engine):
    """Runs `images build --repo`, and afterwards removes what that built."""
    images = set()

    def run(repo, *flags, **options):
        done = prooftier("images", "build", "--repo", repo, *flags, **options)
        images.update(engine.inspect_image(name)["Id"] for name in done.stdout.split())
        return done

    yield run
    for image in images:
        with suppress(NotFound):
            engine.remove_image(image)
