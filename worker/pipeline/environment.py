"""Choose the image for a cited file: the one that the operator named, or else that of the nearest lock file.

A change's own lock file is as untrusted as the rest of it, so lock files are read from the base.
"""

import shlex
import threading
from collections.abc import Mapping
from pathlib import PurePosixPath

from grounding.source import Commit, Source, SourceError
from sandbox.environment import Environment
from sandbox.fault import brief
from sandbox.languages.names import RUNNABLE
from sandbox.locks.lock import READABLE, Lock, nearest
from sandbox.locks.text import LockError, folder_of
from worker.sources.checkout import Checkout

# In place of an image's name: go by the lock file here, whatever is named for the folders above.
AUTO = "auto"
_WITH_NO_LOCK = {
    "go": "run `go mod vendor`, or name an image that has the module with `--image`",
    "c": "add its files to `sources`, or name an image that has it with `--image`",
}


class Environments:
    def __init__(self, named: Mapping[str, str], checkout: Checkout) -> None:
        """`named` is keyed by `PATH` or `LANGUAGE:PATH`, where the root is `.`."""
        self._named, self._checkout = named, checkout
        self._base = checkout.diff.base if checkout.diff else checkout.head
        self._by_folder: dict[tuple[str, str], Environment] = {}
        self._by_lock: dict[Lock, Environment] = {}
        self._guard = threading.Lock()

    def choose(self, path: str, language: str) -> Environment:
        family = RUNNABLE[language]
        if named := self._by_name(path, family):
            return named
        return (
            self._by_files(folder_of(path), family) if family in READABLE else Environment(remedy=_WITH_NO_LOCK[family])
        )

    def _by_name(self, path: str, language: str) -> Environment | None:
        for place in map(str, (PurePosixPath(path), *PurePosixPath(path).parents)):
            if image := self._named.get(f"{language}:{place}") or self._named.get(place):
                return None if image == AUTO else Environment(image, folder_of(path) if place == path else place)
        return None

    def _by_files(self, folder: str, language: str) -> Environment:
        with self._guard:
            if (folder, language) not in self._by_folder:
                try:
                    chosen = self._from_nearest(folder, language)
                except (LockError, SourceError) as error:
                    chosen = Environment(remedy=f"mend the lock file first: {str(error).removesuffix('.')}")
                self._by_folder[folder, language] = chosen
            return self._by_folder[folder, language]

    def _from_nearest(self, folder: str, language: str) -> Environment:
        lock = nearest(self._base, folder, language)
        if lock is None:
            return Environment(remedy=self._without_lock(folder, language))
        if not lock.is_readable:
            return Environment(remedy=f"in place of {brief(lock.path)}, {lock.conversion}")
        if lock not in self._by_lock:
            self._by_lock[lock] = self._from_lock(lock)
        return self._by_lock[lock]

    def _from_lock(self, lock: Lock) -> Environment:
        built, head = lock.image(self._base), self._checkout.head
        if self._image_at_head(lock) in (built, None):
            command = self._command(lock, self._base if isinstance(self._base, Commit) else head)
            again = f"add the package to {brief(lock.path)}{self._afterwards(lock)}"
            return Environment(built=built, remedy=f"run `{command}`", remedy_once_built=again)
        from sandbox.locks.upgrades import upgraded

        # A unified diff gives the base's files, but no commit to name.
        where = "" if isinstance(self._base, Commit) else " with the base checked out"
        trusting = self._trusting(lock)
        return Environment(
            built=built,
            remedy=f"run `{self._command(lock, self._base)}`{where}; or, for one that the change adds, {trusting}",
            remedy_once_built=f"the base's {brief(lock.path)} lacks it, so {trusting}",
            outdated=upgraded(lock, self._base, head),
            remedy_if_outdated=trusting,
        )

    def _image_at_head(self, lock: Lock) -> str | None:
        try:
            return lock.image(self._checkout.head) if self._checkout.diff else None
        except LockError:
            return None

    def _without_lock(self, folder: str, language: str) -> str:
        added = self._checkout.diff and nearest(self._checkout.head, folder, language)
        if added and added.is_readable:
            return f"the base has no lock file, so {self._trusting(added)}"
        afterwards = self._afterwards(Lock(language, READABLE[language][0]))
        kinds = f"{READABLE[language][0]} or {READABLE[language][-1]}"
        return f"add a lock file such as {kinds}{afterwards}, or name an image with `--image`"

    def _afterwards(self, lock: Lock) -> str:
        """What follows a change to the lock file. Its commit does not exist yet."""
        command = self._command(lock, None)
        if self._checkout.diff:
            return f" in a COMMIT of the base branch and run `{command} --rev COMMIT`"
        return (
            f" in a new COMMIT and run `{command} --rev COMMIT`" if self._checkout.head_id else f" and run `{command}`"
        )

    def _trusting(self, lock: Lock) -> str:
        return (
            f"if you trust the change's {brief(lock.path)}, run `{self._command(lock, self._checkout.head)}` "
            "and pass the name that it prints to `--image`"
        )

    def _command(self, lock: Lock, source: Source | None) -> str:
        folder = "CLONE" if self._checkout.is_mirror else str(self._checkout.folder)
        words = ["prooftier", "images", "build", lock.language, "--repo", folder]
        if isinstance(source, Commit):
            words += ["--rev", source.id[:12]]
        if lock.folder != ".":
            words += ["--path", lock.folder]
        return brief(shlex.join(words), 1000)
