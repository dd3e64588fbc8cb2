"""A writable view of layers: an overlay that the engine mounts as a volume, since a container may mount nothing."""

import contextlib
import secrets
from collections.abc import Iterator, Sequence
from dataclasses import replace

from docker import APIClient
from docker.types import Mount

from sandbox.backends.docker import labels
from sandbox.backends.docker.container import Setup
from sandbox.backends.docker.engine import ENGINE_ERRORS
from sandbox.backends.interface import MOUNT, UPPER_MOUNT

# The engine lets no reaper remove a volume that a container has, so this covers only the time until then.
_UNMOUNTED_SECONDS = 300


@contextlib.contextmanager
def with_overlay(api: APIClient, setup: Setup, lower: Sequence[str]) -> Iterator[Setup]:
    """Leave it only when the container is gone."""
    merged, upper, work = (f"prooftier-changes-{secrets.token_hex(8)}" for _ in range(3))
    marks = {**labels.owned("changes", _UNMOUNTED_SECONDS), labels.LAYER: ""}
    try:
        place = api.create_volume(upper, labels=marks)["Mountpoint"]
        *below, above, beside = (place.replace(upper, name) for name in (*lower, upper, work))
        # With `redirect_dir`, a folder that is moved would not show in the upper layer file by file.
        options = f"lowerdir={':'.join(below)},upperdir={above},workdir={beside},index=off,redirect_dir=off"
        # Not as an anonymous volume, whose options Podman ignores.
        api.create_volume(merged, "local", {"type": "overlay", "device": "overlay", "o": options}, marks)
        mounts = [
            Mount(MOUNT, merged, no_copy=True),
            Mount(UPPER_MOUNT, upper, read_only=True, no_copy=True),
            # Mounted only so that the engine makes it, and no reaper takes it.
            Mount(f"{UPPER_MOUNT}-work", work, read_only=True, no_copy=True, labels=marks),
        ]
        yield replace(setup, writable=mounts)
    finally:
        for name in (merged, upper, work):
            with contextlib.suppress(*ENGINE_ERRORS):  # The reaper will see to it.
                api.remove_volume(name)
