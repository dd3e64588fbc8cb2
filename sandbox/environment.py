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
    # How to get a missing package into the seal, as the end of a sentence: with no built image, and with it.
    remedy: str = "run `prooftier images build --repo DIR`"
    remedy_once_built: str = "add the package to the lock file and run `prooftier images build --repo DIR`"
    # The built image has another version of these packages than the reviewed code was written for.
    outdated: frozenset[str] = frozenset()
    remedy_if_outdated: str = ""

    def remedy_in(self, image: str) -> str:
        if image == self.named:
            return f"add the package to the image {image}, or name another with `--image [PATH=]IMAGE`"
        return self.remedy_once_built if image == self.built else self.remedy
