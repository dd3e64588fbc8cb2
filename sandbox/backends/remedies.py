"""What to do on a machine whose sandbox cannot seal. A remedy ends a sentence, and has no full stop."""

import os
import re
from pathlib import Path

_RESTRICTION = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
# Not "No permissions to create new namespace": that is the kernel or a container's seccomp, which no profile changes.
_APPARMOR_DENIAL = re.compile(r"(id map|setgroups|new namespace failed): Permission denied|loopback: Failed RTM_NEW")
# Ubuntu's own profile comes first: it lets bwrap alone make namespaces, and gives its children no capabilities.
_ALLOW_BUBBLEWRAP = (
    "AppArmor restricts user namespaces, so allow them for /usr/bin/bwrap with `sudo apt-get install apparmor-profiles"
    " && sudo cp /usr/share/apparmor/extra-profiles/bwrap-userns-restrict /etc/apparmor.d/"
    " && sudo apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`,"
    " or for every program until the next boot with `sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`"
)
_LEAVE_THE_SNAP = (
    "Docker from a snap cannot start a container with no-new-privileges, which the sandbox needs,"
    " so replace the snap with the docker.io or docker-ce package"
)


def engine_is_named() -> bool:
    return bool(os.environ.get("DOCKER_HOST"))


def for_bubblewrap(said: str) -> str:
    """`said` is the standard error of the bwrap that failed."""
    if _APPARMOR_DENIAL.search(said) and _apparmor_restricts():
        return _ALLOW_BUBBLEWRAP
    return "it needs version 0.8 and user namespaces allowed"


def for_docker(root_dir: str, said: str) -> str | None:
    """`root_dir` is the engine's DockerRootDir. `said` is the failure, if known: a snap does not explain every one."""
    fits = not said.strip() or "operation not permitted" in said.lower()
    return _LEAVE_THE_SNAP if fits and root_dir.startswith("/var/snap/") else None


def _apparmor_restricts() -> bool:
    try:
        return _RESTRICTION.read_text().strip() == "1"
    except OSError:
        return False
