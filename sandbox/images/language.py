"""Builds a language's own image, also where no container registry can be reached."""

import os
import re
import shlex
from importlib.resources import files

from docker import APIClient

from sandbox.backends.docker.building import build_image, choose_base
from sandbox.backends.docker.engine import archive_of, image_name
from sandbox.images.request import Request
from sandbox.languages.names import RUNNABLE


def build_language(api: APIClient, language: str, request: Request) -> list[str]:
    """Build and tag the image, and return its names. One image may serve several languages."""
    image = build_untagged(api, language, request)
    # No image can be named after C++.
    names = [image_name(name) for name, family in RUNNABLE.items() if family == language and name.isalpha()]
    for name in names:
        api.tag(image, name)
    return names


def build_untagged(api: APIClient, language: str, request: Request) -> str:
    folder = files("prooftier_images").joinpath(language)
    own = {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}
    official = re.findall(r"(?m)^ARG BASE=(\S+)", own["Dockerfile"].decode())[0]
    base = request.base or choose_base(api, official, request.say)
    request.say(f"Building the {language} image on {base}.")
    indexes = request.indexes
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in indexes.variables(language).items())
    context = archive_of(own | indexes.files(language) | {"variables": os.fsencode(exports)})
    # The engine keeps the proxies out of an image's history, and no other build argument.
    return build_image(api, context, {"BASE": base, **indexes.proxies}, on_loopback=indexes.on_loopback)
