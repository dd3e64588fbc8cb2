"""What every back end offers: a sealed process that sees the tree, and a line to talk to it."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from sandbox import limits
from sandbox.backends.channel import Channel
from sandbox.environment import Environment
from sandbox.languages.names import COMPILED, RUNNABLE
from sandbox.tree import Tree

NOBODY = 65534
# Inside the seal, this holds the tree as `repository` and, once that is whole, an empty file `complete`.
MOUNT = "/sealed"
# The same for a job's tools.
TOOLS_MOUNT = "/tools"
ENVIRONMENT = {"HOME": "/tmp", "TMPDIR": "/tmp", "USER": "nobody", "LANG": "C.UTF-8", "TZ": "UTC"}
TREE_LIFE_SECONDS = 6 * 3600


@dataclass(frozen=True)
class Job:
    language: str
    # For the seal's Python, which is process 1 in every language.
    arguments: tuple[str, ...]
    # After this long the job is certainly over, and any reaper may remove what is left of it.
    seconds: float
    environment: Environment = Environment()
    tools: Tree | None = None

    @property
    def needs_node(self) -> bool:
        return RUNNABLE[self.language] == "javascript"

    @property
    def scratch_bytes(self) -> int:
        return limits.BUILD_SCRATCH_BYTES if self.language in COMPILED else limits.SCRATCH_BYTES

    @property
    def memory_bytes(self) -> int:
        return limits.HARD_BUILD_MEMORY_BYTES if self.language in COMPILED else limits.HARD_MEMORY_BYTES


@dataclass(frozen=True)
class Seal:
    channel: Channel
    image: str | None
    image_digest: str | None
    # How to get a missing package into this seal, as the end of a sentence.
    remedy: str
    # For a back end with no cgroup to count processes, the RLIMIT_NPROC that the harness must set.
    process_rlimit: int | None = None


@dataclass(frozen=True)
class Unavailable:
    """No probe can run here; `reason` gives the remedy."""

    reason: str
    code: str = "no_sandbox"


class Backend(Protocol):
    """Safe to use from several threads, and beside other processes that use the same engine or folder."""

    name: str

    def seal(self, tree: Tree, job: Job) -> AbstractContextManager[Seal]:
        """Start the job as process 1 of a new seal, and remove it all on leaving. Raises only `Fault`."""

    def reap(self) -> int:
        """Remove what dead workers left, and expired trees; return how many. Never raises."""

    def expire_images(self, seconds: float, named: Collection[str]) -> list[str]:
        """Remove lock files' images that were not used for this long, but for `named`; give them. Never raises."""

    def close(self) -> None:
        """End the jobs that are still running."""
