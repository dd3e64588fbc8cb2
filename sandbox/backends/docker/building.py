"""Finds a base image and builds on it."""

import shutil
import subprocess
import tempfile
from collections import deque
from collections.abc import Callable
from typing import IO

from docker import APIClient
from docker.errors import ImageNotFound

from sandbox.backends.docker.engine import ENGINE_ERRORS, inspect_image
from sandbox.fault import Fault, brief

LOCAL_BASE = "prooftier-base"
_SUITE = "bookworm"
_REGISTRY_SECONDS = 8


def choose_base(api: APIClient, official: str, say: Callable[[str], None], local: str = LOCAL_BASE) -> str:
    if _is_present(api, official) or _pull(api, official, say):
        return official
    say(f"{official} cannot be pulled, so the local image {local} is the base.")
    if not _is_present(api, local):
        _bootstrap(api, local, say)
    return local


def build_image(api: APIClient, context: IO[bytes], base: str, tag: str) -> None:
    has_bridge = any(network["Name"] == "bridge" for network in api.networks(names=["bridge"]))
    events = api.build(
        fileobj=context,
        custom_context=True,
        tag=tag,
        buildargs={"BASE": base},
        network_mode=None if has_bridge else "host",
        rm=True,
        forcerm=True,
        decode=True,
    )
    complaints: deque[str] = deque(maxlen=1)
    for event in events:
        complaints.extend(row for row in event.get("stream", "").replace("\x1b[91m", "").split("\n") if row[:2] == "E:")
        if "error" in event:
            said = brief(complaints[0] if complaints else event["error"], 240)
            remedy = "check that the base image exists and reaches its package mirror, with a CA bundle behind a proxy"
            raise Fault("build_failed", f"Building {tag} on {base} failed ({said}); {remedy}.")


def _is_present(api: APIClient, image: str) -> bool:
    try:
        inspect_image(api, image)
    except ImageNotFound:
        return False
    return True


def _pull(api: APIClient, image: str, say: Callable[[str], None]) -> bool:
    # A pull has no timeout, so a short question to the registry goes first.
    patience, api.timeout = api.timeout, _REGISTRY_SECONDS
    try:
        api.inspect_distribution(image)  # type: ignore[no-untyped-call]
        say(f"Pulling {image}.")
        api.pull(image)
    except ENGINE_ERRORS:
        return False
    finally:
        api.timeout = patience
    return _is_present(api, image)


def _bootstrap(api: APIClient, name: str, say: Callable[[str], None]) -> None:
    program = shutil.which("mmdebstrap")
    if program is None:
        reason = "No base image can be pulled; install mmdebstrap so that one can be made here, or name a base image."
        raise Fault("build_failed", reason)
    say(f"Making {name} from Debian's packages with mmdebstrap, which takes about a minute.")
    with tempfile.TemporaryFile() as archive:
        command = [program, "--variant=minbase", _SUITE, "-"]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=archive, stderr=subprocess.PIPE)
        if done.returncode != 0:
            said = brief(done.stderr.decode(errors="replace").strip().rpartition("\n")[2])
            raise Fault("build_failed", f"mmdebstrap failed ({said}); run it as root, or name a base image.")
        archive.seek(0)
        api.import_image_from_data(archive, repository=name)
