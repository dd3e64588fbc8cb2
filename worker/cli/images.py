"""`prooftier images`, and the option that names an image."""

import os
import posixpath
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal

import typer

from worker.model.errors import BadInput

app = typer.Typer(no_args_is_help=True, help="Prepare what probes run in, ahead of a review.")

SandboxOption = Annotated[
    Literal["auto", "docker", "bubblewrap"],
    typer.Option(
        envvar="PROOFTIER_SANDBOX",
        case_sensitive=False,
        help="auto is Docker, or else bubblewrap unless DOCKER_HOST is set.",
    ),
]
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
        Path | None,
        typer.Option(metavar="DIR", help="Install the runtimes and packages of this repository's projects."),
    ] = None,
    rev: Annotated[
        str | None, typer.Option("--rev", metavar="REV", help="Read the manifests from this commit.")
    ] = None,
    path: Annotated[
        list[str] | None,
        typer.Option(metavar="FOLDER", help="Take only the project of this folder. May be repeated."),
    ] = None,
    extra: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Install this extra or group of a Python project too. May be repeated."),
    ] = None,
    allow_scripts: Annotated[
        bool,
        typer.Option(
            "--allow-scripts", help="Give install scripts and builds a network, and take npm packages from git."
        ),
    ] = False,
    base: Annotated[
        str | None, typer.Option(metavar="IMAGE", envvar="PROOFTIER_BASE_IMAGE", help="A Debian image to build on.")
    ] = None,
    ca_bundle: Annotated[
        Path | None, typer.Option(metavar="FILE", envvar="PROOFTIER_CA_BUNDLE", help="Certificates for a proxy.")
    ] = None,
    sandbox: SandboxOption = "auto",
) -> None:
    """With --repo, install each project's environment; without, build prooftier-sandbox-LANGUAGE. Print the names.

    Unlike `check`, it also fetches the addresses that a project's own files name, so use it on a commit that you trust.
    A language's image is built on the official Debian image, or where no registry can be reached with mmdebstrap.
    """
    from sandbox.environments.installer import Options
    from sandbox.environments.python.requirements import canonical
    from worker.cli.building import build_languages, build_repository, read_bundle

    if repo is None and (rev or path or extra or allow_scripts):
        reason = "--rev, --path, --extra and --allow-scripts concern a repository; give --repo DIR too."
        raise BadInput("no_repository", reason)
    families, bundle = list(dict.fromkeys(map(_family, languages or ()))), read_bundle(ca_bundle) if ca_bundle else b""
    if repo is None:
        print(*build_languages(families, base, bundle), sep="\n")
    else:
        if sandbox == "bubblewrap" and base == os.environ.get("PROOFTIER_BASE_IMAGE"):
            base = None  # The variable is there for Docker.
        options = Options(True, allow_scripts, tuple(sorted(map(canonical, extra or ()))), base)
        build_repository((repo, rev), [_inside(folder) for folder in path or ()], families, sandbox, options, bundle)
