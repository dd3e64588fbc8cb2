"""The settings that seal a container."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from docker import APIClient
from docker.types import LogConfig, Mount

from sandbox import limits
from sandbox.backends.docker import labels
from sandbox.backends.docker.image import Image
from sandbox.backends.interface import ENVIRONMENT, NOBODY

# Allows for the clocks of two workers that share an engine.
_CLOCK_SLACK_SECONDS = 300


@dataclass(frozen=True)
class Setup:
    image: Image
    python: Sequence[str] = ("python3",)
    # Each volume's name by where it is mounted.
    volumes: Mapping[str, str] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)
    scratch_bytes: int = limits.SCRATCH_BYTES
    memory_bytes: int = limits.HARD_MEMORY_BYTES


def create_sealed(api: APIClient, setup: Setup, arguments: Sequence[str], seconds: float) -> str:
    scratch = f"rw,exec,nosuid,nodev,mode=1777,size={setup.scratch_bytes}"
    # A VOLUME in the image would be writable, without limit, and kept from run to run.
    declared = dict.fromkeys(setup.image.config.get("Volumes") or (), "ro")
    # Should the volume vanish just now, the engine makes an empty one: the harness notices, and this has it reaped.
    expired = {**labels.owned("tree", 0), labels.TREE: ""}
    host = api.create_host_config(
        network_mode="none",
        read_only=True,
        cap_drop=["ALL"],
        security_opt=["no-new-privileges"],
        ipc_mode="private",
        init=False,
        mem_limit=setup.memory_bytes,
        memswap_limit=setup.memory_bytes,
        pids_limit=limits.HARD_PROCESSES,
        shm_size=limits.SCRATCH_BYTES,
        tmpfs={**declared, "/tmp": scratch},
        mounts=[Mount(*mount, read_only=True, no_copy=True, labels=expired) for mount in setup.volumes.items()],
        log_config=LogConfig(type="none"),
    )
    created = api.create_container(
        setup.image.id,
        entrypoint=list(setup.python),
        command=list(arguments),
        user=f"{NOBODY}:{NOBODY}",
        working_dir="/",
        hostname="sandbox",
        environment={**ENVIRONMENT, **setup.variables},
        use_config_proxy=False,
        # Not detached, so the engine closes the input when the worker's connection ends, and the harness exits.
        stdin_open=True,
        detach=False,
        network_disabled=True,
        healthcheck={"test": ["NONE"]},
        labels=labels.owned("probe", seconds + _CLOCK_SLACK_SECONDS),
        host_config=host,
    )
    return str(created["Id"])
