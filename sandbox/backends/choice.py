"""Which back ends may serve: Docker where an engine answers, and then bubblewrap."""

from collections.abc import Callable
from typing import Literal

from sandbox.backends.interface import Backend, Unavailable
from sandbox.backends.remedies import engine_is_named

__all__ = ["Backend", "Choice", "Unavailable", "allowed_by", "open_sandbox"]

Name = Literal["docker", "bubblewrap"]
Choice = Literal["auto", Name]


def allowed_by(choice: Choice) -> tuple[Name, ...]:
    """Whoever names an engine may have done so to keep strangers' code off this machine."""
    if choice != "auto":
        return (choice,)
    from sandbox.backends.docker.engine import context_is_remote

    return ("docker",) if engine_is_named() or context_is_remote() else ("docker", "bubblewrap")


def open_sandbox(choice: Choice) -> Backend | Unavailable:
    """The first that opens."""
    reasons = []
    for name in allowed_by(choice):
        if not isinstance(opened := _OPENERS[name](), Unavailable):
            return opened
        reasons.append(opened)
    return none_of(reasons)


def none_of(tried: list[Unavailable]) -> Unavailable:
    return Unavailable("; or else: ".join(each.reason.removesuffix(".") for each in tried) + ".")


def _docker() -> Backend | Unavailable:
    # The SDK takes a tenth of a second to import, which a check with no probes should not pay.
    from sandbox.backends.docker.backend import open_docker

    return open_docker()


def _bubblewrap() -> Backend | Unavailable:
    from sandbox.backends.bubblewrap.backend import open_bubblewrap

    return open_bubblewrap()


_OPENERS: dict[Name, Callable[[], Backend | Unavailable]] = {"docker": _docker, "bubblewrap": _bubblewrap}
