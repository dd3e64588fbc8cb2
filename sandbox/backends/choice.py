"""Which back end serves: Docker where an engine answers, otherwise bubblewrap."""

from typing import Literal

from sandbox.backends.interface import Backend, Unavailable

__all__ = ["Backend", "Choice", "Unavailable", "open_sandbox"]

Choice = Literal["auto", "docker", "bubblewrap"]


def open_sandbox(choice: Choice) -> Backend | Unavailable:
    if choice == "docker":
        return _docker()
    if choice == "bubblewrap":
        return _bubblewrap()
    first = _docker()
    if not isinstance(first, Unavailable):
        return first
    second = _bubblewrap()
    if not isinstance(second, Unavailable):
        return second
    return Unavailable(f"{first.reason.removesuffix('.')}; or else: {second.reason}")


def _docker() -> Backend | Unavailable:
    # The SDK takes a tenth of a second to import, which a check with no probes should not pay.
    from sandbox.backends.docker.backend import open_docker

    return open_docker()


def _bubblewrap() -> Backend | Unavailable:
    from sandbox.backends.bubblewrap.backend import open_bubblewrap

    return open_bubblewrap()
