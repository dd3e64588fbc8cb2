"""`prooftier images`."""

import posixpath
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from worker.cli.files import read_file
from worker.cli.output import say
from worker.model.errors import BadInput, Unfinished

app = typer.Typer(no_args_is_help=True, help="The Docker images that probes run in.")

ImageOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[PATH=]IMAGE",
        help="Run probes in this Docker image. May be repeated; the longest PATH wins. "
        "python:PATH or javascript:PATH limits it to one language.",
    ),
]

_IMAGE = re.compile(r"([A-Za-z0-9][\w.:@-]*(/[a-z0-9][\w.:@-]*)*)?", re.ASCII)


def read_images(values: Iterable[str] | None) -> dict[str, str]:
    """Each image by its place, `PATH` or `LANGUAGE:PATH`, where the root is `.`. The name may be empty."""
    named = {}
    for value in values or ():
        place, _, image = value.rpartition("=")
        # An empty value is more likely a shell's failed substitution than a wish to remove the root's image.
        if not value or not _IMAGE.fullmatch(image):
            raise BadInput("bad_image", f"`--image {value}` names no image; give one such as web=acme/web:1.")
        named[_place(place)] = image
    return named


def _place(given: str) -> str:
    from sandbox.languages.names import RUNNABLE

    language, colon, path = given.partition(":") if ":" in given.partition("/")[0] else ("", "", given)
    if colon and language.lower() not in RUNNABLE:
        raise BadInput("unknown_language", f"Probes are not written in `{language}`; choose {', '.join(RUNNABLE)}.")
    return (f"{RUNNABLE[language.lower()]}:" if colon else "") + _inside(path)


def _inside(given: str) -> str:
    path = posixpath.normpath(given.replace("\\", "/"))
    if path.split("/")[0] in ("", "..") or not path.isprintable():
        raise BadInput("bad_path", f"{given} is not inside the repository; give a path from its root, such as web.")
    return path


@app.command()
def build(
    languages: Annotated[list[str] | None, typer.Argument(metavar="[LANGUAGE]...", help="By default all.")] = None,
    base: Annotated[
        str | None, typer.Option(metavar="IMAGE", envvar="PROOFTIER_BASE_IMAGE", help="A Debian image to build on.")
    ] = None,
    ca_bundle: Annotated[
        Path | None, typer.Option(metavar="FILE", envvar="PROOFTIER_CA_BUNDLE", help="Certificates for a proxy.")
    ] = None,
) -> None:
    """Build prooftier-sandbox-LANGUAGE, and print its name.

    The base is the official Debian image. Where no registry can be reached, it is made with mmdebstrap.
    """
    from sandbox import images

    wanted = [language.lower() for language in languages or images.LANGUAGES]
    if unknown := [language for language in wanted if language not in images.LANGUAGES]:
        raise BadInput("unknown_language", f"There is no image for {unknown[0]}; choose {', '.join(images.LANGUAGES)}.")
    if ca_bundle:
        read_file(ca_bundle)
    for language in wanted:
        try:
            print(images.build(language, base=base, ca_bundle=ca_bundle, say=say))
        except images.BuildError as error:
            raise Unfinished("build_failed", str(error)) from None
