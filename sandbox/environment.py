"""Which image a probe runs in. Only the operator decides that, never a submission."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Environment:
    """With neither image, the language's own serves."""

    # The operator's choice, or the image of a proof that is replayed: the probe runs in it or not at all.
    named: str | None = None
    # The folder of the repository that the named image's working directory stands for.
    folder: str = "."
    # What `images build --repo` calls the image of this lock file; used if the engine has it.
    built: str | None = None
    # How to get a missing package in there, as the end of a sentence.
    remedy: str = "run `prooftier images build --repo DIR`"
