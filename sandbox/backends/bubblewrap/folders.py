"""Trees in folders. One is written under a passing name and renamed when whole; whoever uses one holds a lock on it."""

import contextlib
import fcntl
import hashlib
import os
import shutil
import stat
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from sandbox.backends.interface import NOBODY, TREE_LIFE_SECONDS
from sandbox.tree import Entry, Tree, entries

_LOADING = "loading-"


def default_store() -> Path:
    # Root's TMPDIR is often closed to the user that root's sandboxes run as.
    return Path("/tmp" if os.geteuid() == 0 else tempfile.gettempdir(), f"prooftier-trees-{os.geteuid()}")


class Folders:
    def __init__(self, store: Path) -> None:
        self._store = store
        self._loading = threading.Lock()

    def prepare(self) -> None:
        """Raises OSError. The name is foreseeable, so another user may have been there first."""
        self._store.mkdir(mode=0o700, exist_ok=True)
        found = self._store.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or found.st_mode & 0o027:
            raise PermissionError(f"{self._store} is not this user's private folder")
        if os.geteuid() == 0:
            os.chown(self._store, 0, NOBODY)
            self._store.chmod(0o710)

    @contextlib.contextmanager
    def holding(self, tree: Tree) -> Iterator[Path]:
        self.prepare()
        folder = self._store / hashlib.sha256(tree.digest().encode()).hexdigest()
        with contextlib.ExitStack() as held:
            if not self._hold(folder, held):
                with self._loading:
                    while not self._hold(folder, held):
                        self._load(tree, folder)
            yield folder

    def discard(self, folder: Path) -> None:
        """It loses its name first, so that a reaper that is killed leaves no half of a tree under that name."""
        with contextlib.suppress(OSError):
            shutil.rmtree(folder.rename(self._store / f"{_LOADING}{os.urandom(8).hex()}"))

    def reap(self) -> int:
        removed = 0
        with contextlib.suppress(OSError):
            self.prepare()
            # No loader is between making its folder and locking it while this is held.
            with _locked(self._store, fcntl.LOCK_EX):
                folders = list(self._store.iterdir())
            for folder in folders:
                with contextlib.suppress(OSError):
                    if folder.name.startswith(_LOADING) or time.time() - folder.stat().st_mtime > TREE_LIFE_SECONDS:
                        with _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                            self.discard(folder)
                            removed += 1
        return removed

    @staticmethod
    def _hold(folder: Path, held: contextlib.ExitStack) -> bool:
        try:
            descriptor = held.enter_context(_locked(folder, fcntl.LOCK_SH))
            # A reaper may have taken it away while the lock was awaited.
            return os.path.samestat(os.fstat(descriptor), folder.stat())
        except FileNotFoundError:
            return False

    def _load(self, tree: Tree, folder: Path) -> None:
        with contextlib.ExitStack() as held:
            with _locked(self._store, fcntl.LOCK_SH):
                staging = Path(tempfile.mkdtemp(prefix=_LOADING, dir=self._store))
                held.enter_context(_locked(staging, fcntl.LOCK_SH))
            held.callback(shutil.rmtree, staging, ignore_errors=True)
            staging.chmod(0o755)
            _create(staging, Entry("folder", "repository"))
            for entry in entries(tree):
                _create(staging / "repository", entry)
            _create(staging, Entry("file", "complete", 0o644))
            try:
                staging.rename(folder)
            except OSError:
                if not folder.is_dir():  # Otherwise another process loaded the same tree first.
                    raise


@contextlib.contextmanager
def _locked(folder: Path, how: int) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, how)
        yield descriptor
    finally:
        os.close(descriptor)


def _create(root: Path, entry: Entry) -> None:
    path = root / entry.path
    if entry.kind == "link":
        path.symlink_to(os.fsdecode(entry.content))
        return
    if entry.kind == "folder":
        path.mkdir()
    else:
        path.write_bytes(entry.content)
    path.chmod(entry.mode)
