"""The connection to a Docker engine."""

import io
import os
import tarfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO, Any

import docker
from docker.errors import APIError, DockerException
from docker.types import Mount
from urllib3.exceptions import HTTPError

from sandbox.backends.docker import labels
from sandbox.backends.interface import Unavailable
from sandbox.fault import brief

# The SDK lets through the errors of requests, which are OSErrors, and while streaming those of urllib3.
ENGINE_ERRORS = (DockerException, OSError, HTTPError)
_IDLE_SECONDS = 1800


def image_name(language: str) -> str:
    return f"prooftier-sandbox-{language}"


def connect() -> docker.APIClient | Unavailable:
    try:
        api = docker.from_env(timeout=15, max_pool_size=32).api
    except ENGINE_ERRORS as error:
        if "Permission denied" in str(error):
            return Unavailable("This user may not use the Docker socket; join its group or use rootless Docker.")
        if os.environ.get("DOCKER_HOST"):
            return Unavailable("No Docker engine answers where DOCKER_HOST points; start it, or correct DOCKER_HOST.")
        return Unavailable("No Docker engine answers; start one, or point DOCKER_HOST at one.")
    api.timeout = 120
    return api


def inspect_image(api: docker.APIClient, name: str) -> dict[str, Any]:
    return dict(api.inspect_image(name))  # type: ignore[no-untyped-call]


@contextmanager
def idle_container(api: docker.APIClient, image: str, *mounts: Mount) -> Iterator[str]:
    """One that is never started, to copy files out of an image or into a volume."""
    container = api.create_container(
        image,
        entrypoint=["false"],
        network_disabled=True,
        labels=labels.owned("loader", _IDLE_SECONDS),
        use_config_proxy=False,
        host_config=api.create_host_config(mounts=list(mounts), network_mode="none"),
    )["Id"]
    try:
        yield container
    finally:
        api.remove_container(container, v=True, force=True)


def download(api: docker.APIClient, container: str, path: str, archive: IO[bytes]) -> None:
    """Write a folder of the container as a tar file, and rewind that."""
    archive.writelines(api.get_archive(container, path)[0])
    archive.seek(0)


def archive_of(files: Mapping[str, bytes], owner: int = 0) -> IO[bytes]:
    """A tar file. It names every folder, or the engine would make them for root."""
    folders = sorted({str(folder) for path in files for folder in PurePosixPath(path).parents[:-1]})
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for path in (*folders, *files):
            member, content = tarfile.TarInfo(path), files.get(path, b"")
            member.type, member.mode = (tarfile.REGTYPE, 0o644) if path in files else (tarfile.DIRTYPE, 0o755)
            member.uid, member.gid, member.size = owner, owner, len(content)
            tar.addfile(member, io.BytesIO(content))
    archive.seek(0)
    return archive


def explanation(error: BaseException) -> str:
    said = error.explanation if isinstance(error, APIError) else error
    return brief(said, 200).removesuffix(".")
