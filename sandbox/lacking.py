"""Runs that asked for something which a real checkout has and the sandbox's copy lacks.

The supervisor sees a run follow the link that stands for such a file. A commit does not say which ignored files there
are, so those are known by the error.
"""

import posixpath
import re

from sandbox.backends.interface import MOUNT
from sandbox.environments.files import leads_out, upwards, within
from sandbox.fault import Fault, brief
from sandbox.probe import Probe
from sandbox.run import Raised, Run
from sandbox.tree import ABSENT, IGNORED, LFS, SUBMODULE, Tree

_REMEDIES = {
    SUBMODULE: "run `git submodule update --init` and check the folder, with no `--head`",
    LFS: "run `git lfs pull` and check the folder, with no `--head`",
    IGNORED: "have the probe write what it needs under /tmp, or call code that does without it",
    ABSENT: "clone the repository without `--filter`",
}
# As Python, Node, and Go or C word it.
_MISSED = re.compile(
    r"(?i)no such file or directory(?::|, \w+) '([^'\n]{1,500})'|([^\s'\"]{1,500}): no such file or directory"
)
# How a loader, or a package whose set-up needs a network or the project's own scripts, says so.
_NOT_SET_UP = re.compile(
    r"(?i)\S+: cannot open shared object file|(failed to find|cannot load) lib[\w -]{1,40}|nltk\.download\("
    r"|\brun\b[^.]{0,120}?\b(prisma generate|playwright install|browsers install|npm rebuild|spacy download)"
)
_MOST_PATHS, _MOST_CHARACTERS = 50, 2000


def lacking(path: str, what: str) -> Fault:
    reason = f"The code asked for {brief(path)}, which the sandbox lacks since it is {brief(what)}"
    return Fault("source_incomplete", f"{reason}; {_REMEDIES.get(what, _REMEDIES[IGNORED])}.")


def check_set_up(run: Run) -> None:
    """Raises `Fault` if the run lacked a system library, or files that a package generates or fetches."""
    for raised in _every_exception(run):
        if not raised.by_probe and (found := _NOT_SET_UP.search(raised.message[:_MOST_CHARACTERS])):
            said = brief(re.sub("[\"'`]", "", found[0]))
            reason = f"The sandbox lacks something that a real machine would have been set up with ({said})"
            raise Fault("stopped_by_seal", f"{reason}; name an image that has it with `--image`.")


def ignored_and_missed(tree: Tree, probe: Probe, run: Run) -> str | None:
    """A path that the probe itself names is one that it chose to be missing."""
    raised = _every_exception(run)
    said = "\n".join([*(each.message for each in raised), run.returned or "", run.stdout.text, run.stderr.text])
    if "such file or directory" not in said:
        return None
    for named in list(dict.fromkeys(map("".join, _MISSED.findall(said))))[:_MOST_PATHS]:
        path = posixpath.relpath(posixpath.join(MOUNT, "repository", probe.workdir, named), f"{MOUNT}/repository")
        if not leads_out(path) and posixpath.basename(path) not in repr(probe.form) and _is_ignored(tree, path):
            return path
    return None


def _every_exception(run: Run) -> list[Raised]:
    return [each for each in (run.raised, run.caught, *run.passed_over) if each]


def _is_ignored(tree: Tree, path: str) -> bool:
    from pathspec import GitIgnoreSpec

    for folder in upwards(path)[1:]:
        rows = (tree.read(within(folder, ".gitignore")) or b"").decode(errors="replace").splitlines()
        try:
            patterns = GitIgnoreSpec.from_lines(rows)
        except ValueError:
            return True  # In doubt, the run proves nothing.
        if any(patterns.match_file(posixpath.relpath(path, folder) + end) for end in ("", "/")):
            return True
    return False
