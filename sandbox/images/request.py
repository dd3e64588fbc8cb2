"""What the operator asks of a build, and how a build fails."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from docker import APIClient

from sandbox.backends.docker.engine import ENGINE_ERRORS, connect, explanation
from sandbox.backends.interface import Unavailable
from sandbox.fault import Fault
from sandbox.images.indexes import Indexes


@dataclass(frozen=True)
class Request:
    indexes: Indexes
    say: Callable[[str], None]
    base: str | None = None
    allow_scripts: bool = False


@contextmanager
def engine() -> Iterator[APIClient]:
    """Inside, every failure of the engine is a `Fault`."""
    api = connect()
    if isinstance(api, Unavailable):
        raise Fault(api.code, api.reason)
    with closing(api):
        try:
            yield api
        except ENGINE_ERRORS as error:
            raise failed(f"Docker could not build the image ({explanation(error)}); check the engine.") from None


def failed(reason: str) -> Fault:
    return Fault("build_failed", reason)
