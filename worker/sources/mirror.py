"""A worker's own bare copy of a repository, filled commit by commit as reviews ask."""

import fcntl
import logging
import os
import re
import signal
import subprocess
from collections.abc import Iterable
from pathlib import Path

from worker.model.digest import digest
from worker.model.errors import Unfinished

log = logging.getLogger(__name__)

_GIT_SECONDS = 900
# No hook runs, and no collection removes a commit that another process is reading.
_SETTINGS = ("core.hooksPath=/dev/null", "gc.auto=0", "maintenance.auto=false", "fetch.recurseSubmodules=false")
_FETCH = ("fetch", "--quiet", "--no-tags", "--update-shallow")
_TIPS = [f"+refs/{refs}:refs/remote/{refs}" for refs in ("heads/*", "tags/*", "pull/*/head", "merge-requests/*/head")]
_CREDENTIAL = re.compile(r"(?<=://)[^/\s]*@")


class Mirror:
    def __init__(self, mirrors: Path, name: str, url: str) -> None:
        self.folder = mirrors / f"{digest(name)[:24]}.git"
        self._name = name
        self._url = url

    def fetch(self, commits: Iterable[str]) -> None:
        """Make sure that these commits are here, whole. Raises Unfinished if the remote cannot give one now."""
        for commit in commits:
            if self._holds(commit):
                continue
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with self.folder.with_suffix(".lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not self._holds(commit):
                    self._fetch(commit, lock.fileno())

    def _holds(self, commit: str) -> bool:
        # Git writes the ref last. The commit's object alone may be what a killed fetch left.
        return (self.folder / "refs/reviewed" / commit).exists()

    def _fetch(self, commit: str, lock: int) -> None:
        for stale in self.folder.rglob("*.lock"):
            stale.unlink()
        self._git(lock, "init", "--quiet", "--bare", "--template=")
        wanted = f"+{commit}:refs/reviewed/{commit}"
        if self._git(lock, *_FETCH, "--", self._url, wanted):
            return
        # Some servers give only the tips that they list.
        if not self._git(lock, *_FETCH, "--prune", "--", self._url, *_TIPS):
            reason = f"The remote of {self._name} cannot be fetched (see the worker's log); mend that and submit again."
            raise Unfinished("remote_unavailable", reason)
        if not self._git(lock, *_FETCH, "--", ".", wanted):
            raise Unfinished("unknown_commit", f"{self._name} has no commit {commit}; push it and submit again.")

    def _git(self, lock: int, *words: str) -> bool:
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        try:
            git = subprocess.Popen(
                ["git", "--git-dir=.", *settings, *words],
                cwd=self.folder,
                env=os.environ | {"GIT_TERMINAL_PROMPT": "0"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.PIPE,
                text=True,
                errors="replace",
                pass_fds=[lock],  # A git that outlives a killed worker keeps the next one out.
                start_new_session=True,
            )
        except FileNotFoundError:
            raise Unfinished("no_git", "The worker has no git program; install git and submit again.") from None
        try:
            _, said = git.communicate(timeout=_GIT_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(git.pid, signal.SIGKILL)
            said = f"No end after {_GIT_SECONDS} s. {git.communicate()[1]}"
        if git.returncode:
            log.warning("git %s for %s failed: %r", words[0], self._name, _CREDENTIAL.sub("", said.strip()))
        return git.returncode == 0
