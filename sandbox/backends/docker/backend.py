"""Seals a job in a container."""

import contextlib
import hashlib
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

from docker import APIClient
from docker.errors import APIError

from sandbox import limits
from sandbox.backends.docker import expiry, labels
from sandbox.backends.docker.attachment import Attachment
from sandbox.backends.docker.container import Setup, create_sealed
from sandbox.backends.docker.engine import ENGINE_ERRORS, connect, explanation
from sandbox.backends.docker.image import Image, choose_image, own_image
from sandbox.backends.docker.kit import KIT_MOUNT, KIT_PROGRAMS, KIT_PYTHON, Kit
from sandbox.backends.docker.node_modules import NodeModules, survey_arguments
from sandbox.backends.docker.volumes import Volumes
from sandbox.backends.interface import MOUNT, TOOLS_MOUNT, Job, Seal, Unavailable
from sandbox.fault import Fault
from sandbox.tree import Tree, entries

# A worker starts a probe's container as soon as it is made, and removes it as soon as it ends.
STILL_SECONDS = 20


def open_docker() -> "DockerBackend | Unavailable":
    api = connect()
    return api if isinstance(api, Unavailable) else DockerBackend(api)


class DockerBackend:
    name = "docker"

    def __init__(self, api: APIClient) -> None:
        self._api, self._volumes = api, Volumes(api)
        self._running: set[str] = set()
        self._still_since: dict[str, float] = {}

    @contextlib.contextmanager
    def seal(self, tree: Tree, job: Job) -> Iterator[Seal]:
        with contextlib.ExitStack() as leaving:
            try:
                setup = self._set_up(tree, job)
                attachment = leaving.enter_context(self._started(setup, job.arguments, job.seconds))
            except ENGINE_ERRORS as error:
                reason = f"Docker could not start the sandbox ({explanation(error)}); run `prooftier doctor`."
                raise Fault("engine_failed", reason, retry=True) from None
            try:
                yield Seal(attachment, setup.image.name, setup.image.id, job.environment.remedy_in(setup.image.name))
                attachment.hang_up()
            except Fault as fault:
                if fault.code == "tree_lost":
                    self._volumes.disown(setup.volumes[MOUNT])
                raise

    def _set_up(self, tree: Tree, job: Job) -> Setup:
        image = choose_image(self._api, job)
        expiry.note_use(self._api, image)
        bare = self._with_kit(image) if job.needs_node and not image.has_kit else Setup(image)
        digest, content = tree.digest(), entries(tree)
        # The language's own image has no packages, so there the tree's plain volume serves.
        if job.needs_node and (image.workdir != "/" or not image.has_kit):
            modules = NodeModules(image.workdir, job.environment.folder, lambda order: self._survey(bare, order))
            digest = hashlib.sha256(ascii((digest, image.id, modules.folder)).encode()).hexdigest()
            content = modules.added_to(content)
        volumes = {**bare.volumes, MOUNT: self._volumes.holding(digest, content, image.id)}
        if job.tools:
            volumes[TOOLS_MOUNT] = self._volumes.holding(job.tools.digest(), entries(job.tools), image.id)
        return replace(bare, volumes=volumes, scratch_bytes=job.scratch_bytes, memory_bytes=job.memory_bytes)

    def _with_kit(self, image: Image) -> Setup:
        kit = Kit(self._api, own_image(self._api, "javascript").id)
        volume = self._volumes.holding(kit.digest(), kit.entries(), image.id)
        return Setup(image, KIT_PYTHON, {KIT_MOUNT: volume}, {"PATH": f"{KIT_PROGRAMS}:{image.search_path}"})

    def _survey(self, setup: Setup, order: object) -> dict[str, Any]:
        with self._started(setup, survey_arguments(), limits.GRACE_SECONDS) as attachment:
            answer = attachment.ask(order, limits.GRACE_SECONDS)
        if not answer["node"]:
            raise setup.image.lacking("node", only_for="python")
        return answer

    @contextlib.contextmanager
    def _started(self, setup: Setup, arguments: Sequence[str], seconds: float) -> Iterator[Attachment]:
        container = create_sealed(self._api, setup, arguments, seconds)
        self._running.add(container)
        try:
            with contextlib.closing(Attachment(self._api, container)) as attachment:
                self._start(container, setup)
                yield attachment
        finally:
            self._remove(container)

    def _start(self, container: str, setup: Setup) -> None:
        try:
            self._api.start(container)
        except APIError as error:
            if KIT_MOUNT in setup.volumes and KIT_MOUNT in str(error):
                # The volume was emptied, so the next attempt must load it again.
                self._volumes.disown(setup.volumes[KIT_MOUNT])
            elif "executable file not found" in str(error):
                raise setup.image.lacking("python3", only_for="javascript") from None
            raise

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
            containers = self._api.containers(all=True, filters={"label": labels.KIND})
            still = self._long_still(containers)
            for container in containers:
                unwanted = container["Id"] in still or labels.is_abandoned(container["Labels"])
                removed += unwanted and self._remove(container["Id"])
            removed += self._volumes.reap()
        return removed

    def _long_still(self, containers: Sequence[dict[str, Any]]) -> set[str]:
        """What a live worker could not remove because the engine was away, or what one on another machine left."""
        now, since = time.monotonic(), self._still_since
        self._still_since = {
            each["Id"]: since.get(each["Id"], now)
            for each in containers
            if each["State"] in ("created", "exited", "dead") and each["Labels"][labels.KIND] == "probe"
        }
        return {container for container, first in self._still_since.items() if now - first >= STILL_SECONDS}

    def expire_images(self, seconds: float, named: Collection[str]) -> list[str]:
        with contextlib.suppress(*ENGINE_ERRORS):
            return expiry.expire(self._api, seconds, named)
        return []

    def close(self) -> None:
        for container in list(self._running):
            self._remove(container)
        self._api.close()
