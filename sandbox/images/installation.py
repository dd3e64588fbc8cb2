"""One lock file being installed, and what to tell the operator when an installer fails."""

import re
from dataclasses import dataclass

from sandbox.backends.docker.building import without_credentials
from sandbox.backends.docker.workshop import Workshop
from sandbox.fault import Fault, brief
from sandbox.images.request import Request, failed
from sandbox.locks.lock import Lock
from sandbox.locks.text import Files, read_text

# What an installer says, and the remedy. The first that matches serves.
_REMEDIES = {
    r"ENOSPC|No space left": "free some space on the engine's disk",
    r"(?i)certificate|UnknownIssuer|SELF_SIGNED": "give your proxy's certificates with `--ca-bundle FILE`",
    r"ENOTFOUND|EAI_AGAIN|ECONNREFUSED|ETIMEDOUT|(?i:dns error|connection refused|failed to establish|timed out)": (
        "check the network, and your settings for the package index and proxy"
    ),
    r"E40[13]|FETCH_40[13]|40[13] (Unauthorized|Forbidden)": "check your own credentials for that package index",
    r"Hash mismatch|EINTEGRITY|TARBALL_INTEGRITY": "the index has other files than were locked, so check both",
    r"Python ABI tag|requires Python|depends on Python|current Python version": (
        "name a base with the Python that it needs, as in `--base python:3.13-slim`"
    ),
    r"(?i)building (from source|source distributions).* is disabled|--no-build|has no (usable )?wheels": (
        "building it from source runs its code, so give `--allow-scripts` if you trust it, "
        "or `--base` with a Python that it has wheels for"
    ),
    r"Git executable not found|spawn git|gcc|\bcc\b|gyp ERR|Failed to build": (
        "name a base that has git and compilers, as in `--base python:3.13` or `--base node:22`"
    ),
    r"EUSAGE|OUTDATED_LOCKFILE|CONFIG_MISMATCH": "bring the lock file up to date with its manifest",
    r"E404|ETARGET|FETCH_404|not found in the package registry|no version of": (
        "check the version, and put any private index in your own settings, since the repository's are ignored"
    ),
}
_LAST_RESORT = "mend the lock file, or name an image of your own with `--image`"
_NOISE = re.compile(r"Using |Resolved |Download|Progress|Packages: |Scope: |Lockfile is|\++$|npm (warn|notice)|WARN")
_DRESS = re.compile(r"^(npm error|error:|[\u2500-\u25ff\u00d7\s]+)\s*")
_PADDING = re.compile(r"^No solution found .*? cause: | (hint: |Clean install a project|A complete log).*")


@dataclass(frozen=True)
class Installation:
    workshop: Workshop
    files: Files
    lock: Lock
    request: Request

    @property
    def text(self) -> str:
        return read_text(self.files, self.lock.path) or ""

    def run(self, *command: str, folder: str = "/") -> str:
        """What the command prints."""
        status, said = self.workshop.run(command, folder)
        if status:
            raise self.failure(status, said)
        return said

    def failure(self, status: int, said: str) -> Fault:
        if status == 128 + 9:
            return self.refusal("ran out of time or memory", "try again, or name an image of your own with `--image`")
        rows = [_DRESS.sub("", row) for row in without_credentials(said).splitlines() if not _NOISE.match(row.strip())]
        words = " ".join(" ".join(rows).split())
        remedy = next((remedy for sign, remedy in _REMEDIES.items() if re.search(sign, words)), _LAST_RESORT)
        cause = brief(_PADDING.sub("", words).removesuffix("."), 320)
        return self.refusal(f"could not be installed ({cause})", remedy)

    def refusal(self, what: str, remedy: str) -> Fault:
        return failed(f"{brief(self.lock.path)} {what}; {remedy}.")

    def note(self, words: str) -> None:
        self.request.say(f"{brief(self.lock.path)}: {brief(without_credentials(words), 240)}")
