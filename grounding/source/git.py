"""Opening a git repository. libgit2 runs no hook and none of a repository's filters."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from grounding.source.interface import SourceError, UnknownRevision

if TYPE_CHECKING:
    import pygit2


def open_repository(folder: Path) -> tuple[pygit2.Repository, str]:
    """The repository that holds the folder, and the folder's path in it: empty, or ending in `/`."""
    import pygit2

    if not folder.is_dir():
        raise SourceError(f"{folder} is not a folder; name the repository's folder.")
    try:
        repository = pygit2.Repository(str(folder))
    except (pygit2.GitError, KeyError, OSError) as error:
        raise SourceError(
            f"{folder} cannot be opened as a git repository ({str(error).rstrip('.')}); name a clone that you own."
        ) from error
    folder = folder.resolve()
    if repository.is_bare or folder.is_relative_to(Path(repository.path).resolve()):
        return repository, ""
    top = Path(repository.workdir).resolve()
    parts = folder.relative_to(top).parts if folder.is_relative_to(top) else ()
    return repository, "".join(f"{part}/" for part in parts)


def find_commit(repository: pygit2.Repository, revision: str) -> pygit2.Commit:
    import pygit2

    try:
        return repository.revparse_single(revision).peel(pygit2.Commit)
    except (pygit2.GitError, KeyError, ValueError) as error:
        remedy = "this clone is shallow, so fetch more history" if repository.is_shallow else "check it or fetch it"
        raise UnknownRevision(f"The repository has no commit {revision!r}; {remedy}.") from error
