"""Seals a job with bubblewrap."""

import contextlib
import shutil
import subprocess
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from sandbox import limits
from sandbox.backends.bubblewrap.folders import Folders, default_store
from sandbox.backends.bubblewrap.go import GO_ROOT, GoTools
from sandbox.backends.bubblewrap.node import PROGRAMS, NodeTools
from sandbox.backends.bubblewrap.pipes import Pipes
from sandbox.backends.bubblewrap.runtime import Runtime, as_sandbox_user, find_runtime
from sandbox.backends.interface import ENVIRONMENT, MOUNT, NOBODY, TOOLS_MOUNT, Job, Seal, Unavailable
from sandbox.fault import Fault, brief
from sandbox.tree import Tree

_SEAL = (
    *("--unshare-user", "--unshare-pid", "--unshare-net", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"),
    *("--disable-userns", "--uid", str(NOBODY), "--gid", str(NOBODY), "--cap-drop", "ALL", "--hostname", "sandbox"),
    *("--as-pid-1", "--die-with-parent", "--new-session", "--chdir", "/", "--proc", "/proc", "--dev", "/dev"),
)


def _scratch(folder: str, size: int) -> tuple[str, ...]:
    return "--perms", "1777", "--size", str(size), "--tmpfs", folder


def open_bubblewrap(store: Path | None = None) -> "BubblewrapBackend | Unavailable":
    program = shutil.which("bwrap")
    if program is None:
        return Unavailable("bubblewrap is not installed; install it (`apt-get install bubblewrap`, Linux only).")
    runtime = find_runtime()
    if runtime is None:
        return Unavailable("bubblewrap has no Python 3.9 or later that its user can run; install the system's python3.")
    backend = BubblewrapBackend(program, runtime, Folders(store or default_store()))
    return backend.obstacle() or backend


class BubblewrapBackend:
    name = "bubblewrap"

    def __init__(self, program: str, runtime: Runtime, folders: Folders) -> None:
        self._program, self._runtime, self._folders = program, runtime, folders
        self._running: set[subprocess.Popen[bytes]] = set()
        self._path = f"{Path(runtime.python).parent}:/usr/bin:/bin"
        self._node = NodeTools(self._failure)
        self._go = GoTools(self._failure)

    def _command(self, mounts: Sequence[str], *words: str, scratch_bytes: int = limits.SCRATCH_BYTES) -> list[str]:
        scratch = *_scratch("/dev/shm", limits.SCRATCH_BYTES), *_scratch("/tmp", scratch_bytes), "--remount-ro", "/dev"
        return [self._program, *_SEAL, *scratch, *self._runtime.mounts, *mounts, "--remount-ro", "/", *words]

    def _failure(self, mounts: Sequence[str], *words: str) -> str | None:
        """Why a program does not run in a seal, if it does not."""
        command = self._command(mounts, *words)
        try:
            done = subprocess.run(
                command, input=b"", capture_output=True, cwd="/", env={}, timeout=60, **as_sandbox_user()
            )
        except (OSError, subprocess.SubprocessError) as error:
            return brief(error)
        return brief(done.stderr.decode(errors="replace")) if done.returncode else None

    def obstacle(self) -> Unavailable | None:
        """Many systems have the program and still forbid what it needs."""
        if (said := self._failure((), self._runtime.python, "-I", "-S", "-c", "")) is None:
            return None
        return Unavailable(f"bubblewrap cannot seal here ({said}); it needs version 0.8 and user namespaces allowed.")

    @contextlib.contextmanager
    def seal(self, tree: Tree, job: Job) -> Iterator[Seal]:
        if named := job.environment.named:
            reason = f"The probe must run in the image {brief(named)}, which bubblewrap cannot use; run it with Docker."
            raise Fault("image_needs_docker", reason)
        mounts, path = ([*self._node.mounts()], f"{PROGRAMS}:{self._path}") if job.needs_node else ([], self._path)
        if job.language == "go":
            mounts, path = [*self._go.mounts()], f"{GO_ROOT}/bin:{path}"
        remedy = f"use Docker, since bubblewrap has no packages, and {job.environment.remedy}"
        if job.language == "go":
            remedy = "run `go mod vendor`, since bubblewrap shows no module cache"
        with contextlib.ExitStack() as leaving:
            try:
                folder = leaving.enter_context(self._folders.holding(tree))
                mounts += ["--ro-bind", str(folder), MOUNT]
                if job.tools:
                    mounts += ["--ro-bind", str(leaving.enter_context(self._folders.holding(job.tools))), TOOLS_MOUNT]
                pipes = leaving.enter_context(contextlib.closing(Pipes()))
                with pipes.far_line as line, pipes.far_errors as errors:
                    process = subprocess.Popen(
                        self._command(mounts, self._runtime.python, *job.arguments, scratch_bytes=job.scratch_bytes),
                        stdin=line.fileno(),
                        stdout=line.fileno(),
                        stderr=errors.fileno(),
                        cwd="/",
                        env={**ENVIRONMENT, "PATH": path},
                        **as_sandbox_user(),
                    )
                self._running.add(process)
                leaving.callback(self._end, process, pipes)
            except OSError as error:
                reason = f"bubblewrap could not start the sandbox ({brief(error)}); run `prooftier doctor`."
                raise Fault("engine_failed", reason, retry=True) from None
            try:
                yield Seal(pipes, None, None, remedy, process_rlimit=limits.HARD_PROCESSES)
            except Fault as fault:
                if fault.code == "tree_lost":
                    self._folders.discard(folder)
                raise

    def _end(self, process: subprocess.Popen[bytes], pipes: Pipes) -> None:
        """When the harness exits by itself, bubblewrap outlasts every process of the seal; when killed, it may not."""
        self._running.discard(process)
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            pipes.hang_up()
            process.wait(5)
        process.kill()
        process.wait()

    def reap(self) -> int:
        return self._folders.reap()

    def expire_images(self, seconds: float, named: Collection[str]) -> list[str]:
        return []

    def close(self) -> None:
        for process in list(self._running):
            process.kill()
