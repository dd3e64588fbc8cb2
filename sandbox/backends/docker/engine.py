"""The connection to a Docker engine."""

import os
from typing import Any

import docker
from docker.errors import APIError, DockerException
from urllib3.exceptions import HTTPError

from sandbox.backends.interface import Unavailable
from sandbox.fault import brief

# The SDK lets through the errors of requests, which are OSErrors, and while streaming those of urllib3.
ENGINE_ERRORS = (DockerException, OSError, HTTPError)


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


def explanation(error: BaseException) -> str:
    said = error.explanation if isinstance(error, APIError) else error
    return brief(said, 200).removesuffix(".")
