"""The facts about an exception: its names, where it came from, and whether the sandbox caused it."""

from __future__ import annotations

import errno
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType

    from .origin import Origins

_MESSAGE_CHARACTERS = 4000
_SEAL_ERRORS = {
    *(errno.EROFS, errno.EACCES, errno.EPERM),
    *(errno.ENOSPC, errno.EFBIG, errno.EMFILE, errno.EAGAIN),
    *(errno.ENETUNREACH, errno.ENETDOWN, errno.EHOSTUNREACH, errno.ECONNREFUSED, errno.EADDRNOTAVAIL),
}


def describe(error: BaseException, origins: Origins) -> dict[str, object]:
    site, by_probe = None, True
    # Library frames are passed over: what a library raises belongs to whoever called it.
    for frame, line in frames(error):
        if origins.is_repository(frame):
            site, by_probe = [frame.f_code.co_filename.removeprefix(origins.root + "/"), line or 0], False
        elif origins.is_probe(frame):
            by_probe = True
    excuses = (excuse(link, origins) for link in chain(error))
    kind, detail = next(filter(None, excuses), (None, ""))
    return {
        "names": _names(type(error)),
        "message": _message(error),
        "site": site,
        "by_probe": by_probe,
        "excuse": kind,
        "detail": detail[:200],
    }


def frames(error: BaseException) -> list[tuple[FrameType, int]]:
    found, entry = [], error.__traceback__
    while entry:
        found.append((entry.tb_frame, entry.tb_lineno))
        entry = entry.tb_next
    return found


def chain(error: BaseException) -> list[BaseException]:
    """The exception, and all that led to it or are grouped in it."""
    links, seen = [error], {id(error)}
    for link in links:
        grouped = any(kind.__name__ == "BaseExceptionGroup" for kind in type(link).__mro__)
        for other in (link.__cause__, link.__context__, *(getattr(link, "exceptions", ()) if grouped else ())):
            if other is not None and id(other) not in seen:
                seen.add(id(other))
                links.append(other)
    return links


def _names(kind: type) -> list[str]:
    """With the names that its module and the packages above give it, such as `re.error` and `json.JSONDecodeError`."""
    module = str(kind.__module__)
    names = [kind.__name__, kind.__qualname__, f"{module}.{kind.__qualname__}"]
    while module:
        for name, value in list(getattr(sys.modules.get(module), "__dict__", {}).items()):
            if value is kind:
                names += [name, f"{module}.{name}"]
        module = module.rpartition(".")[0]
    return [name[:200] for name in dict.fromkeys(names)][:20]


def _message(error: BaseException) -> str:
    try:
        return str(error)[:_MESSAGE_CHARACTERS]
    except BaseException:  # Its `__str__` is untrusted code, and may hold the tripwire.
        return ""


def excuse(error: BaseException, origins: Origins) -> tuple[str, str] | None:
    if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM):
        return "memory", ""
    # A name that is missing from one of the repository's own modules can be a real bug.
    if isinstance(error, ImportError) and not (origins.holds(error.path) and str(error.path).endswith(".py")):
        return "import", str(error.name or _message(error))
    if isinstance(error, OSError) and (error.errno in _SEAL_ERRORS or _lacks_host_or_program(error)):
        return "seal", _message(error)
    if isinstance(error, RuntimeError) and _message(error) == "can't start new thread":
        return "seal", _message(error)
    return None


def _lacks_host_or_program(error: OSError) -> bool:
    starting = any(frame.f_code.co_name == "_execute_child" for frame, _ in frames(error))
    return starting or type(error).__name__ in ("gaierror", "herror")
