"""`prooftier images`."""

from pathlib import Path
from typing import Annotated

import typer

from worker.cli.files import read_file
from worker.cli.output import say
from worker.model.errors import BadInput, Unfinished

app = typer.Typer(no_args_is_help=True, help="The Docker images that probes run in.")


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
