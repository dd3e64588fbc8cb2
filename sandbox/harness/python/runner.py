"""One run: a new interpreter that runs the probe as `__main__`."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]
import faulthandler
import os
import resource
import sys

from .hooks import Hooks
from .loading import Loading
from .origin import Origins
from .raised import describe
from .record import COMPUTED_EXIT, RAISING, RAN_TO_END, STARTED, Record
from .tracebacks import frames
from .tripwire import KnockOutHooks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def main(job: dict[str, Any], preloaded: set[str]) -> None:
    record = Record(job["record"])
    # No descriptor that leads to the record is left for the probe to write to.
    os.closerange(3, job["stacks"])
    os.closerange(job["stacks"] + 1, 1024)
    _confine(job["limits"])
    _answer_for_stacks(job["stacks"])

    module = type(sys)("__main__")
    module.__file__ = job["workdir"] + "/probe.py"
    vars(module)["__builtins__"] = sys.modules["builtins"]
    origins = Origins(job["root"], job["token"], vars(module), job["intent"])
    hooks = KnockOutHooks(record, origins, job["guarded_lines"]) if job["knock_out"] else Hooks(record, origins)
    origins.hooks = hooks
    # What the harness imported must not stand in for a module of the repository that has the same name.
    for name in set(sys.modules) - preloaded:
        del sys.modules[name]
    loading = Loading(job, origins, hooks.patched)
    loading.install()
    sys.modules["__main__"] = module
    sys.argv[:] = ["probe.py"]
    sys.path[:0] = job["import_path"]
    os.chdir(job["workdir"])

    code, process = origins.bind(job["probe_code"]), os.getpid()
    record.set(STARTED)
    try:
        exec(code, vars(module))
    except BaseException as error:
        if os.getpid() == process:
            _note(error, record, origins, job["exit_is_exception"])
            if isinstance(error, SystemExit) and _is_computed(error, origins, job["intent"]["computed_exits"]):
                record.set(COMPUTED_EXIT)
        if isinstance(error, SystemExit):
            raise
        _show(error)
        sys.exit(1)
    else:
        if os.getpid() == process:
            record.set(RAN_TO_END)
    finally:
        record.write("other_copy", loading.other_copy())


def _confine(limits: dict[str, Any]) -> None:
    most = {
        # Twice the memory that may be in use, since address space that is only reserved counts here too.
        resource.RLIMIT_DATA: 2 * limits["memory"],
        resource.RLIMIT_FSIZE: limits["scratch"],
        resource.RLIMIT_NOFILE: limits["open_files"],
        resource.RLIMIT_NPROC: limits["process_rlimit"],
        resource.RLIMIT_CORE: 0,
    }
    for name, value in most.items():
        if value is not None:
            ceiling = resource.getrlimit(name)[1]
            lowest = value if ceiling == resource.RLIM_INFINITY else min(value, ceiling)
            resource.setrlimit(name, (lowest, lowest))
    # When memory runs out the kernel is to kill the probe, and leave the supervisor to say so.
    try:
        with open("/proc/self/oom_score_adj", "wb") as file:
            file.write(b"1000")
    except OSError:
        return


def _answer_for_stacks(descriptor: int) -> None:
    """faulthandler answers even from inside C code. It does not know of suspended coroutines, so they are added."""

    def write_tasks(*_: object) -> None:
        asyncio = sys.modules.get("asyncio")
        loop = asyncio and asyncio._get_running_loop()
        for task in asyncio.all_tasks(loop) if asyncio and loop else ():
            rows, awaited = [], task.get_coro()
            while frame := getattr(awaited, "cr_frame", None):
                rows.append(f'  File "{ascii(frame.f_code.co_filename)[1:-1]}", line {frame.f_lineno} in task\n')
                awaited = awaited.cr_await
            os.write(descriptor, "".join(["Task\n", *reversed(rows)]).encode())

    _signal.signal(_signal.SIGURG, write_tasks)
    faulthandler.register(_signal.SIGURG, descriptor, all_threads=True, chain=True)


def _note(error: BaseException, record: Record, origins: Origins, exit_is_exception: bool) -> None:
    is_ending = isinstance(error, SystemExit) and not exit_is_exception
    if not is_ending:
        record.set(RAISING)
    facts = describe(error, origins)
    # `except ImportError: sys.exit(...)` is still a missing import.
    if not is_ending or facts["excuse"]:
        record.write("raised", facts)


def _is_computed(ending: SystemExit, origins: Origins, computed_exits: set[int]) -> bool:
    """Whether the repository exited, or the probe did with a status that is not written in its text."""
    for frame, line in reversed(frames(ending)):
        if origins.is_repository(frame) or origins.is_probe(frame):
            return origins.is_repository(frame) or line in computed_exits
    return False


def _show(error: BaseException) -> None:
    below_harness = error.__traceback__ and error.__traceback__.tb_next
    sys.excepthook(type(error), error.with_traceback(below_harness), below_harness)
