"""What `images build` does: which lock files it takes, and how its failures are told."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from grounding.source import Source, SourceError
from sandbox.fault import Fault, brief
from sandbox.images.indexes import certificates_in
from sandbox.images.language import build_language
from sandbox.images.packages import build_packages
from sandbox.images.request import Request, engine
from sandbox.languages.names import RUNNABLE
from sandbox.locks.lock import READABLE, Lock, nearest, survey
from sandbox.locks.text import LockError
from worker.cli.files import read_file
from worker.cli.output import say
from worker.model.errors import BadInput, ProoftierError, Unfinished
from worker.sources.checkout import open_checkout

_MOST_NAMED = 5


def build_languages(languages: Sequence[str], request: Request) -> list[str]:
    with _told(), engine() as api:
        wanted = languages or dict.fromkeys(RUNNABLE.values())
        return [name for language in wanted for name in build_language(api, language, request)]


def build_repository(
    repo: Path, revision: str | None, folders: Sequence[str], languages: Sequence[str], request: Request
) -> None:
    """One lock file that fails does not keep the others from being built."""
    if unread := [language for language in languages if language not in READABLE]:
        remedy = "vendor what it needs, or name an image that has it with `check --image`"
        raise BadInput("no_lock_file", f"No lock file is read for {unread[0]}; {remedy}.")
    source, failure = open_checkout(repo, revision).head, None
    with _told():
        locks = _locks(source, folders, languages or list(READABLE))
    for lock in locks:
        try:
            with _told():
                name = lock.image(source)
                with engine() as api:
                    build_packages(api, source, lock, name, request)
            print(name, flush=True)
        except ProoftierError as error:
            if failure and failure.reason != error.reason:
                say(failure.reason)
            failure = error
    if failure:
        raise failure


def read_bundle(file: Path) -> bytes:
    if bundle := certificates_in(read_file(file)):
        return bundle
    raise BadInput("bad_bundle", f"{file} is not a CA bundle; name a PEM file that holds certificates.")


def _locks(source: Source, folders: Sequence[str], languages: Sequence[str]) -> list[Lock]:
    if missing := [folder for folder in folders if folder != "." and source.entry(folder) is None]:
        raise BadInput("bad_path", f"The repository has no {missing[0]}; give a path from its root.")
    locks = [lock for folder in folders for name in languages if (lock := nearest(source, folder, name))]
    for language in () if folders else languages:
        main, others = survey(source, language)
        locks += main
        if others:
            named = ", ".join(brief(lock.path) for lock in others[:_MOST_NAMED])
            more = f" and {len(others) - _MOST_NAMED} more" * (len(others) > _MOST_NAMED)
            say(f"Passing over {named}{more}; `--path FOLDER` builds one.")
    if not locks:
        kinds = ", ".join(kind for language in languages for kind in READABLE[language])
        remedy = "add one, read a commit's with `--rev`, or name an image with `--image`"
        raise BadInput("no_lock_file", f"No lock file was found ({kinds}); {remedy}.")
    return list(dict.fromkeys(locks))


@contextmanager
def _told() -> Iterator[None]:
    try:
        yield
    except LockError as error:
        raise BadInput("bad_lock_file", str(error)) from None
    except SourceError as error:
        raise BadInput("bad_repository", str(error)) from None
    except Fault as fault:
        raise Unfinished(fault.code, fault.reason) from None
