"""`prooftier images`, and the option that names an image."""

import posixpath
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from worker.cli.output import say
from worker.model.errors import BadInput

app = typer.Typer(no_args_is_help=True, help="The Docker images that probes run in.")

ImageOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="[PATH=]IMAGE",
        help="Run probes in this Docker image. May be repeated; the longest PATH wins. "
        "LANGUAGE:PATH, as in go:api, limits it to one language.",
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
    language, colon, path = given.partition(":")
    return f"{_family(language)}:{_inside(path)}" if colon and "/" not in language else _inside(given)


def _family(language: str) -> str:
    """TypeScript has JavaScript's images, and C++ has C's."""
    from sandbox.languages.names import LANGUAGE_BY_SPELLING, RUNNABLE

    if language.lower() not in LANGUAGE_BY_SPELLING:
        raise BadInput("unknown_language", f"There is no image for {language}; choose {', '.join(RUNNABLE)}.")
    return RUNNABLE[LANGUAGE_BY_SPELLING[language.lower()]]


def _inside(given: str) -> str:
    path = posixpath.normpath(given.replace("\\", "/"))
    if path.split("/")[0] in ("", "..") or not path.isprintable():
        raise BadInput("bad_path", f"{given} is not inside the repository; give a path from its root, such as web.")
    return path


@app.command()
def build(
    languages: Annotated[
        list[str] | None, typer.Argument(metavar="[LANGUAGE]...", help="python, javascript, go or c. By default all.")
    ] = None,
    repo: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Build images with the packages of this repository's lock files.")
    ] = None,
    rev: Annotated[
        str | None, typer.Option("--rev", metavar="REV", help="Read the lock files from this commit.")
    ] = None,
    path: Annotated[
        list[str] | None,
        typer.Option(metavar="FOLDER", help="Build for the lock file nearest above this folder. May be repeated."),
    ] = None,
    allow_scripts: Annotated[
        bool, typer.Option("--allow-scripts", help="Let packages run their install scripts and build from source.")
    ] = False,
    base: Annotated[
        str | None, typer.Option(metavar="IMAGE", envvar="PROOFTIER_BASE_IMAGE", help="A Debian image to build on.")
    ] = None,
    ca_bundle: Annotated[
        Path | None, typer.Option(metavar="FILE", envvar="PROOFTIER_CA_BUNDLE", help="Certificates for a proxy.")
    ] = None,
) -> None:
    """Build prooftier-sandbox-LANGUAGE, or with --repo an image for each lock file, and print the names.

    The base is the official Debian image. Where no registry can be reached, it is made with mmdebstrap.
    A review uses the image of the lock file at its base commit. Packages come from your own indexes for pip and npm.
    """
    from sandbox.images.indexes import read_indexes
    from sandbox.images.request import Request
    from worker.cli.building import build_languages, build_repository, read_bundle

    if repo is None and (rev or path or allow_scripts):
        raise BadInput("no_repository", "--rev, --path and --allow-scripts concern a repository; give --repo DIR too.")
    families = list(dict.fromkeys(map(_family, languages or ())))
    request = Request(read_indexes(read_bundle(ca_bundle) if ca_bundle else b""), say, base, allow_scripts)
    if repo is None:
        print(*build_languages(families, request), sep="\n")
    else:
        build_repository(repo, rev, [_inside(folder) for folder in path or ()], families, request)
