"""Trees in volumes.

Each loader fills a volume of its own, so no two ever write to one. Labels cannot be changed afterwards, so a second,
empty volume is then made as the sign that the first is whole. Only a volume with its sign is used.
"""

import contextlib
import io
import secrets
import tarfile
import tempfile
import threading
from collections.abc import Iterable
from typing import IO
from weakref import WeakValueDictionary

from docker import APIClient
from docker.types import Mount

from sandbox.backends.docker import labels
from sandbox.backends.docker.engine import ENGINE_ERRORS, idle_container
from sandbox.backends.interface import MOUNT, TREE_LIFE_SECONDS
from sandbox.tree import Entry

_SIGN = "-whole"
# A volume this near its expiry is not used again, so that no reaper takes it from under a job.
_MARGIN_SECONDS = 1800
# Fixed, and late enough for a zip file to hold.
_FILE_TIME = 1_000_000_000
_TYPES = {"folder": tarfile.DIRTYPE, "file": tarfile.REGTYPE, "link": tarfile.SYMTYPE}


class Volumes:
    def __init__(self, api: APIClient) -> None:
        self._api = api
        self._locks: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._guard = threading.Lock()

    def holding(self, digest: str, entries: Iterable[Entry], image: str) -> str:
        """The volume of this digest. The entries are read only if there is none yet."""
        with self._guard:
            lock = self._locks.setdefault(digest, threading.Lock())
        with lock:
            return self._find(digest) or self._load(entries, digest, image)

    def disown(self, name: str) -> None:
        with contextlib.suppress(*ENGINE_ERRORS):
            self._api.remove_volume(name + _SIGN)

    def reap(self) -> int:
        volumes, removed = self._list(labels.TREE), 0
        for name, marks in volumes.items():
            expired = labels.seconds_left(marks) < 0
            if name.endswith(_SIGN):
                unwanted = expired and name.removesuffix(_SIGN) not in volumes
            else:
                unwanted = expired or (name + _SIGN not in volumes and self._was_left_unfinished(name, marks))
            if unwanted:
                self.disown(name)
                with contextlib.suppress(*ENGINE_ERRORS):  # It is in use, or another reaper was quicker.
                    self._api.remove_volume(name)
                    removed += 1
        return removed

    def _was_left_unfinished(self, name: str, marks: dict[str, str]) -> bool:
        # Its loader may have finished and exited since the list was made.
        return labels.is_abandoned(marks) and name + _SIGN not in self._list(labels.TREE)

    def _list(self, label: str) -> dict[str, dict[str, str]]:
        return {volume["Name"]: volume["Labels"] for volume in self._api.volumes({"label": label})["Volumes"] or []}

    def _find(self, digest: str) -> str | None:
        volumes = self._list(f"{labels.TREE}={digest}")
        whole = (name for name in volumes if name + _SIGN in volumes)
        return next((name for name in whole if labels.seconds_left(volumes[name]) > _MARGIN_SECONDS), None)

    def _load(self, entries: Iterable[Entry], digest: str, image: str) -> str:
        name = f"prooftier-tree-{digest[:16]}-{secrets.token_hex(4)}"
        marks = {**labels.owned("tree", TREE_LIFE_SECONDS), labels.TREE: digest}
        with tempfile.TemporaryFile() as archive:
            _pack(entries, archive)
            self._api.create_volume(name, labels=marks)
            try:
                self._fill(name, image, archive)
            except BaseException:
                with contextlib.suppress(*ENGINE_ERRORS):
                    self._api.remove_volume(name)
                raise
        self._api.create_volume(name + _SIGN, labels=marks)
        return name

    def _fill(self, name: str, image: str, archive: IO[bytes]) -> None:
        """Through a container of its own: the engine copies nothing into one with a read-only root."""
        with idle_container(self._api, image, Mount(MOUNT, name, no_copy=True)) as loader:
            self._api.put_archive(loader, MOUNT, archive)


def _pack(entries: Iterable[Entry], archive: IO[bytes]) -> None:
    with tarfile.open(fileobj=archive, mode="w", format=tarfile.GNU_FORMAT, encoding="utf-8") as tar:
        _add(tar, "", Entry("folder", "repository"))
        for entry in entries:
            _add(tar, "repository/", entry)
        _add(tar, "", Entry("file", "complete", 0o644))
    archive.seek(0)


def _add(tar: tarfile.TarFile, folder: str, entry: Entry) -> None:
    member = tarfile.TarInfo(folder + entry.path)
    member.type, member.mode, member.mtime = _TYPES[entry.kind], entry.mode, _FILE_TIME
    if entry.kind == "link":
        member.linkname = entry.content.decode(errors="surrogateescape")
    else:
        member.size = len(entry.content)
    tar.addfile(member, io.BytesIO(entry.content))
