"""The container in which packages are installed. It has a network, so no probe ever runs in one."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence
from typing import IO

from docker import APIClient
from docker.types import LogConfig

from sandbox.backends.docker import labels
from sandbox.backends.docker.building import network_mode
from sandbox.backends.docker.engine import ENGINE_ERRORS, archive_of, download
from sandbox.backends.interface import NOBODY

# What goes into the image, and what does not.
PACKAGES = "/packages"
WORK = "/work"
# Its first process ends after this long, and every command with it: the SDK has no deadline for one.
_SECONDS = 3600
_MEMORY_BYTES = 4 * 1024**3
_PROCESSES = 2048
_KEPT_OUTPUT_BYTES = 16 * 1024**2


class Workshop:
    def __init__(self, api: APIClient, container: str, variables: Mapping[str, str]) -> None:
        self._api, self._container = api, container
        # Given to each command and not to the container, whose settings the engine writes to its disk.
        self._variables = {"HOME": WORK, "CI": "true", "NO_COLOR": "1", **variables}

    def put(self, folder: str, files: Mapping[str, bytes]) -> None:
        named = {f"{folder[1:]}/{path}": content for path, content in files.items()}
        self._api.put_archive(self._container, "/", archive_of(named, NOBODY))

    def run(self, command: Sequence[str], folder: str) -> tuple[int, str]:
        """Its exit status, and the end of all that it printed."""
        started = self._api.exec_create(self._container, list(command), environment=self._variables, workdir=folder)
        said = bytearray()
        with contextlib.closing(self._api.exec_start(started["Id"], stream=True)) as pieces:
            for piece in pieces:
                said += piece
                del said[:-_KEPT_OUTPUT_BYTES]
        status = self._api.exec_inspect(started["Id"])["ExitCode"]
        return 1 if status is None else status, said.decode(errors="replace")

    def take_packages(self, archive: IO[bytes]) -> None:
        download(self._api, self._container, PACKAGES, archive)


@contextlib.contextmanager
def open_workshop(api: APIClient, image: str, variables: Mapping[str, str], *, on_loopback: bool) -> Iterator[Workshop]:
    host = api.create_host_config(
        network_mode=network_mode(api, on_loopback=on_loopback),
        cap_drop=["ALL"],
        security_opt=["no-new-privileges"],
        mem_limit=_MEMORY_BYTES,
        memswap_limit=_MEMORY_BYTES,
        pids_limit=_PROCESSES,
        log_config=LogConfig(type="none"),
        auto_remove=True,
    )
    container = api.create_container(
        image,
        entrypoint=["sleep"],
        command=[str(_SECONDS)],
        user=f"{NOBODY}:{NOBODY}",
        labels=labels.owned("workshop", _SECONDS),
        host_config=host,
    )["Id"]
    try:
        workshop = Workshop(api, container, variables)
        for folder in (PACKAGES, WORK):
            workshop.put(folder, {".keep": b""})
        api.start(container)
        yield workshop
    finally:
        with contextlib.suppress(*ENGINE_ERRORS):  # It is gone already, or the reaper will see to it.
            api.remove_container(container, v=True, force=True)
