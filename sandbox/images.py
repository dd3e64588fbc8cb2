"""Builds the sandbox images, also where no container registry can be reached."""

import io
import re
import tarfile
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

from sandbox.backends.interface import Unavailable
from sandbox.fault import Fault, brief
from sandbox.languages.names import RUNNABLE

LANGUAGES = RUNNABLE


class BuildError(Exception):
    """Its text is one sentence with the remedy."""


def build(
    language: str, *, base: str | None, ca_bundle: Path | None, say: Callable[[str], None], tag: str | None = None
) -> str:
    """Build the language's image and return its name."""
    # Only now, so that listing the languages does not import the Docker SDK.
    from sandbox.backends.docker.building import build_image, choose_base
    from sandbox.backends.docker.engine import ENGINE_ERRORS, connect, explanation, image_name

    if language not in LANGUAGES:
        raise BuildError(f"There is no sandbox image for `{brief(language)}`; choose from {', '.join(LANGUAGES)}.")
    dockerfile = files("prooftier_images").joinpath(language).joinpath("Dockerfile").read_bytes()
    context = _context({"Dockerfile": dockerfile} | ({"ca-bundle.crt": _bundle(ca_bundle)} if ca_bundle else {}))
    api = connect()
    if isinstance(api, Unavailable):
        raise BuildError(api.reason)
    tag = tag or image_name(language)
    try:
        official = re.findall(r"(?m)^ARG BASE=(\S+)", dockerfile.decode())[0]
        base = base or choose_base(api, official, say)
        say(f"Building {tag} on {base}.")
        build_image(api, context, base, tag)
    except Fault as fault:
        raise BuildError(fault.reason) from None
    except ENGINE_ERRORS as error:
        raise BuildError(f"Docker could not build {tag} ({explanation(error)}); check the engine.") from None
    finally:
        api.close()
    return tag


def _bundle(path: Path) -> bytes:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise BuildError(f"The CA bundle {path} cannot be read ({error.strerror}); name a PEM file.") from None
    # The bundle stays in the image, where every probe can read it.
    if b"BEGIN CERTIFICATE" not in content or b"PRIVATE KEY" in content:
        raise BuildError(f"{path} is not a CA bundle; name a PEM file that holds certificates and no key.")
    return content


def _context(contents: dict[str, bytes]) -> io.BytesIO:
    context = io.BytesIO()
    with tarfile.open(fileobj=context, mode="w") as tar:
        for name, content in contents.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            tar.addfile(member, io.BytesIO(content))
    context.seek(0)
    return context
