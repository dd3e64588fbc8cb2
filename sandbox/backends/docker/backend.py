"""Seals a job in a container."""

import contextlib
from collections.abc import Iterator
from typing import Any

from docker import APIClient
from docker.errors import ImageNotFound
from docker.types import LogConfig, Mount

from sandbox import limits
from sandbox.backends.docker import labels
from sandbox.backends.docker.attachment import Attachment
from sandbox.backends.docker.engine import ENGINE_ERRORS, connect, explanation, image_name, inspect_image
from sandbox.backends.docker.volumes import Volumes
from sandbox.backends.interface import ENVIRONMENT, MOUNT, NOBODY, TOOLS_MOUNT, Job, Seal, Unavailable
from sandbox.fault import Fault
from sandbox.tree import Tree

# Allows for the clocks of two workers that share an engine.
_CLOCK_SLACK_SECONDS = 300


def open_docker() -> "DockerBackend | Unavailable":
    api = connect()
    return api if isinstance(api, Unavailable) else DockerBackend(api)


class DockerBackend:
    name = "docker"

    def __init__(self, api: APIClient) -> None:
        self._api, self._volumes = api, Volumes(api)
        self._running: set[str] = set()

    @contextlib.contextmanager
    def seal(self, tree: Tree, job: Job) -> Iterator[Seal]:
        name = job.environment.named or image_name(job.language)
        with contextlib.ExitStack() as leaving:
            try:
                image = inspect_image(self._api, name)
                trees = {MOUNT: tree} | ({TOOLS_MOUNT: job.tools} if job.tools else {})
                volumes = {mount: self._volumes.holding(held, image["Id"]) for mount, held in trees.items()}
                container = self._create(job, image, volumes)
                self._running.add(container)
                leaving.callback(self._remove, container)
                attachment = leaving.enter_context(contextlib.closing(Attachment(self._api, container)))
                self._api.start(container)
            except ImageNotFound:
                reason = f"The image {name} is not built; run `prooftier images build {job.language}`."
                raise Fault("image_missing", reason) from None
            except ENGINE_ERRORS as error:
                reason = f"Docker could not start the sandbox ({explanation(error)}); run `prooftier doctor`."
                raise Fault("engine_failed", reason, retry=True) from None
            try:
                yield Seal(attachment, name, image["Id"], job.environment.remedy)
                attachment.hang_up()
            except Fault as fault:
                if fault.code == "tree_lost":
                    self._volumes.disown(volumes[MOUNT])
                raise

    def _create(self, job: Job, image: dict[str, Any], volumes: dict[str, str]) -> str:
        scratch = f"rw,exec,nosuid,nodev,mode=1777,size={limits.SCRATCH_BYTES}"
        # A VOLUME in the image would be writable, without limit, and kept from run to run.
        declared = dict.fromkeys((image.get("Config") or {}).get("Volumes") or (), "ro")
        # Should the volume vanish just now, the engine makes an empty one: the harness notices, and this has it reaped.
        expired = {**labels.owned("tree", 0), labels.TREE: ""}
        host = self._api.create_host_config(
            network_mode="none",
            read_only=True,
            cap_drop=["ALL"],
            security_opt=["no-new-privileges"],
            ipc_mode="private",
            init=False,
            mem_limit=limits.HARD_MEMORY_BYTES,
            memswap_limit=limits.HARD_MEMORY_BYTES,
            pids_limit=limits.HARD_PROCESSES,
            shm_size=limits.SCRATCH_BYTES,
            tmpfs={**declared, "/tmp": scratch},
            mounts=[Mount(*mount, read_only=True, no_copy=True, labels=expired) for mount in volumes.items()],
            log_config=LogConfig(type="none"),
        )
        created = self._api.create_container(
            image["Id"],
            entrypoint=["python3"],
            command=list(job.arguments),
            user=f"{NOBODY}:{NOBODY}",
            working_dir="/",
            hostname="sandbox",
            environment=ENVIRONMENT,
            use_config_proxy=False,
            # Not detached, so the engine closes the input when the worker's connection ends, and the harness exits.
            stdin_open=True,
            detach=False,
            network_disabled=True,
            healthcheck={"test": ["NONE"]},
            labels=labels.owned("probe", job.seconds + _CLOCK_SLACK_SECONDS),
            host_config=host,
        )
        return str(created["Id"])

    def _remove(self, container: str) -> bool:
        self._running.discard(container)
        try:
            self._api.remove_container(container, v=True, force=True)
        except ENGINE_ERRORS:
            return False  # It is gone already, or the reaper will see to it.
        return True

    def reap(self) -> int:
        removed = 0
        with contextlib.suppress(*ENGINE_ERRORS):
            for container in self._api.containers(all=True, filters={"label": labels.KIND}):
                removed += labels.is_abandoned(container["Labels"]) and self._remove(container["Id"])
            removed += self._volumes.reap()
        return removed

    def close(self) -> None:
        for container in list(self._running):
            self._remove(container)
        self._api.close()
