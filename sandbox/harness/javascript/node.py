"""One process of Node in the seal, with the harness's scripts and its job laid out for it."""

from __future__ import annotations

import json
import os
import signal
import time

from ..common.confinement import confine
from ..common.refusal import Refusal
from ..common.seal import end_processes
from ..common.watch import Stream, Watch
from .notes import Notes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# Not under /tmp, which the probe is to find empty.
FOLDER = "/dev/shm/prooftier"
# esbuild would start a thread for each of the machine's processors, and threads count against the limit.
_ENVIRONMENT = {"GOMAXPROCS": "2", "NO_COLOR": "1"}


def find_program(name: str) -> str | None:
    paths = (f"{folder}/{name}" for folder in os.environ.get("PATH", "").split(":"))
    return next((path for path in paths if os.path.isfile(path) and os.access(path, os.X_OK)), None)


class Node:
    def __init__(self, opening: dict[str, Any], job: dict[str, Any], command: list[str], transpiled: bytes) -> None:
        self._limits = opening["limits"]
        os.makedirs(FOLDER)
        self.notes = Notes(f"{FOLDER}/notes")
        files = {**opening["scripts"], "job.json": json.dumps({**job, "token": self.notes.token})}
        for name, content in (*((name, text.encode()) for name, text in files.items()), ("transpiled", transpiled)):
            with open(f"{FOLDER}/{name}", "wb") as file:
                file.write(content)
        self.streams = [Stream(self._limits["kept_output"]) for _ in ("stdout", "stderr")]
        self._started = time.monotonic()
        self.process = os.fork()
        if not self.process:
            self._become(command, job["workdir"], job.get("reserved", 0))
        for stream in self.streams:
            os.close(stream.far_end)

    def _become(self, command: list[str], folder: str, reserved: int) -> None:
        try:
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            for descriptor, stream in enumerate(self.streams, 1):
                os.dup2(stream.far_end, descriptor)
            signal.signal(signal.SIGPIPE, signal.SIG_DFL)
            confine(self._limits, reserved)
            os.chdir(folder)
            os.execve(command[0], command, {**os.environ, **_ENVIRONMENT})
        except OSError as error:
            os.write(2, str(error).encode())
        finally:
            os._exit(127)

    def follow(self, watch: Watch, timeout: float) -> dict[str, Any]:
        status, limit = watch.follow(self.process, self.streams, timeout)
        return {"status": status, "limit": limit, "seconds": round(time.monotonic() - self._started, 3)}

    def end(self) -> dict[str, Any]:
        """What it printed. Raises the refusal that it noted, if any."""
        end_processes()
        stdout, stderr = (stream.finish() for stream in self.streams)
        try:
            self.notes.read()
        finally:
            self.notes.close()
        if refusal := self.notes.first("refusal"):
            raise Refusal(refusal["code"], refusal["reason"])
        return {"stdout": stdout, "stderr": stderr}
