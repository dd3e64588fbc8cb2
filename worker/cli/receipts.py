"""`prooftier keygen` and `prooftier sign`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from receipts.errors import ReceiptError
from worker.cli.files import read_file, read_key
from worker.cli.output import say
from worker.model.errors import BadInput


def keygen(prefix: Annotated[Path, typer.Argument(help="Writes PREFIX.key and PREFIX.pub.")]) -> None:
    """Make a key pair for signing receipts.

    The private key belongs in CI's secrets, out of the reviewer's reach. The public one goes to `--trust`.
    """
    from receipts.keys import generate

    try:
        private, public = generate(prefix)
    except ReceiptError as error:
        raise BadInput("bad_key", str(error)) from None
    say(f"Wrote {private}, which CI signs with and keeps secret, and {public}, which goes to `--trust`.")
    if any((folder / ".git").exists() for folder in private.resolve().parents):
        say(f"warning: {private} is inside a git checkout, where a reviewer or its probe could read it; move it out.")


def sign(
    sarif: Annotated[Path, typer.Argument(help="The scanner's SARIF, or - for standard input.")],
    key: Annotated[Path, typer.Option(metavar="PREFIX.key", help="The private key, or - for standard input.")],
    output: Annotated[Path, typer.Option(metavar="FILE", help="Where to write the receipt, or - for standard output.")],
    repo: Annotated[Path, typer.Option(metavar="DIR", help="The git checkout that was scanned.")] = Path(),
    repository: Annotated[
        str | None, typer.Option(metavar="NAME", help="Such as acme/shop. By default from `origin`, else the folder's.")
    ] = None,
    root: Annotated[
        str | None, typer.Option(metavar="DIR", help="Where the scanner saw the checkout, as in a container.")
    ] = None,
) -> None:
    """Sign a scanner's SARIF as a receipt, which can make findings VERIFIED.

    Run it in CI after the scan, in the same checkout: the receipt names the commit and the content of each file.
    """
    from receipts import signing
    from receipts.keys import read_private
    from worker.sources.origin import origin_name

    private, known = read_key(key, read_private), repository or origin_name(repo)
    name, piped = known or repo.resolve().name, str(output) == "-"
    if not piped and output.resolve() in (key.resolve(), sarif.resolve()):
        raise BadInput("bad_flags", f"The receipt would overwrite {output}; give `--output` another file.")
    try:
        signed = signing.sign(read_file(sarif), private, checkout=repo, repository=name, root=root)
        (sys.stdout.buffer.write if piped else output.write_bytes)(signed.envelope)
    except ReceiptError as error:
        raise BadInput("bad_scan", str(error)) from None
    except OSError as error:
        raise BadInput("cannot_write", f"Cannot write {output} ({error.strerror}); check the path.") from None
    if not known:
        say(f"warning: With no remote `origin`, the receipt is named for the folder, {name}; see `--repository`.")
    for warning in signed.warnings:
        say(f"warning: {warning}")
    say(f"Wrote {output} for {signed.repository} at {signed.commit[:12]}. {signed.summary}")
