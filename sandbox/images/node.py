"""Installs a JavaScript lock file with the package manager that wrote it, laid out as in the repository."""

import re
from importlib.resources import files

from sandbox.backends.docker.workshop import PACKAGES, WORK
from sandbox.backends.interface import MOUNT
from sandbox.fault import brief
from sandbox.images.installation import Installation
from sandbox.images.manifests import own_manifest, staged
from sandbox.locks.node_settings import pnpm_workspace
from sandbox.locks.projects import table
from sandbox.locks.text import LockError, within

# The release of pnpm for each major version of its lock file.
_PNPM = {"5": "7.33.7", "6": "8.15.9", "9": "10.34.10"}
_NPM = ("npm", "--no-audit", "--no-fund", "--no-update-notifier", "--fetch-retries=1")
# Prints a Node that suits the range, unless this one does. npm brings the library that reads ranges.
_SUITABLE_NODE = """
const [, modules, range] = process.argv, semver = require(`${modules}/npm/node_modules/semver`)
if (semver.validRange(range) && !semver.satisfies(process.version, range)) {
  const least = semver.minVersion(range), even = least.major + least.major % 2
  console.log(process.version, [even, least.major].find(n => semver.satisfies(`${n}.999.0`, range)) ?? least.version)
}
"""
_NPM_MODULES = 'npm=$(readlink -f "$(command -v npm)"); echo "${npm%/npm/bin/*}"'


def install(job: Installation) -> None:
    _check_node(job)
    (_with_pnpm if job.lock.kind == "pnpm-lock.yaml" else _with_npm)(job, within(PACKAGES, job.lock.folder))
    relink = files(__package__).joinpath("relink.py").read_text(encoding="utf-8")
    job.run("python3", "-I", "-S", "-c", relink, PACKAGES, f"{MOUNT}/repository")


def _check_node(job: Installation) -> None:
    """Under an older Node than the project's, a missing built-in would pass for the project's own TypeError."""
    if versions := table(own_manifest(job.files, job.lock), "engines").get("node"):
        modules = job.run("sh", "-c", _NPM_MODULES).strip()
        if said := job.run("node", "--eval", _SUITABLE_NODE, "--", modules, str(versions)):
            running, suitable = said.split()[-2:]
            remedy = f"give `--base node:{suitable}-slim`"
            raise job.refusal(f"needs Node {brief(versions)} and the image has {running}", remedy)


def _with_npm(job: Installation, folder: str) -> None:
    locked = job.text
    # Some releases of npm prepare a package from git even when told to run no scripts.
    from_git = re.search(r'"(?:resolved|version)":\s*"(git(?:hub|lab)?[+:][^"]*)', locked)
    if from_git and not job.request.allow_scripts:
        remedy = "preparing it runs its code, so give `--allow-scripts` if you trust it"
        raise job.refusal(f"has a package from git ({brief(from_git[1].rpartition('@')[2])})", remedy)
    job.workshop.put(PACKAGES, staged(job.files, job.lock, locked))
    command = (*_NPM, "ci", "--include=dev", f"--ignore-scripts={str(not job.request.allow_scripts).lower()}")
    status, said = job.workshop.run(command, folder)
    # The lock file does not say whether it was written with this flag.
    if status and (
        not re.search("ERESOLVE|EUSAGE", said) or job.workshop.run((*command, "--legacy-peer-deps"), folder)[0]
    ):
        raise job.failure(status, said)
    if newer := re.search(r"EBADENGINE\s+package: '(.*)',\n.*required: .*?node: '([^']*)'", said):
        job.note(f"{newer[1]} asks for Node {newer[2]}; if it fails, name a base such as `--base node:22-slim`.")
    if '"hasInstallScript": true' in locked and not job.request.allow_scripts:
        job.note("some packages have install scripts, which were not run; `--allow-scripts` runs them.")


def _with_pnpm(job: Installation, folder: str) -> None:
    locked = _for_our_pnpm(job.text, pnpm_workspace(job.files, job.lock.folder))
    version = re.search(r"(?m)^lockfileVersion: ['\"]?(\d+)", locked)
    if not version or version[1] not in _PNPM:
        raise LockError(f"{brief(job.lock.path)} has no `lockfileVersion` known here; write it again with pnpm 10.")
    job.workshop.put(PACKAGES, staged(job.files, job.lock, locked))
    job.run(*_NPM, "install", "--ignore-scripts", f"--prefix={WORK}/tools", f"pnpm@{_PNPM[version[1]]}", folder=WORK)
    scripts = "--config.dangerously-allow-all-builds=true" if job.request.allow_scripts else "--ignore-scripts"
    flags = ("--frozen-lockfile", "--ignore-pnpmfile", scripts, "--reporter=append-only", "--fetch-retries=1")
    store = (f"--store-dir={WORK}/store", "--config.update-notifier=false")
    job.run(f"{WORK}/tools/node_modules/.bin/pnpm", "install", *flags, *store, folder=folder)


def _for_our_pnpm(locked: str, workspace: str) -> str:
    """Releases after 10 need a newer Node, and their lock files differ only in two things that are undone here."""
    # They put a document before the project's, which locks pnpm itself.
    locked = locked.rpartition("\n---\n")[2]
    # They give a patch's hash without its path.
    for package, path in re.findall(r"(?m)^ +['\"]?([^\s'\"]+)['\"]?: +(\S+\.(?:patch|diff)['\"]?)$", workspace):
        bare = re.search(rf"(?m)^(  '?{re.escape(package)}'?:) ([0-9a-f]{{64}})$", locked)
        if bare:
            locked = locked.replace(bare[0], f"{bare[1]}\n    hash: {bare[2]}\n    path: {path}")
    # What a .pnpmfile did is in the lock file already. pnpm would still miss the file.
    return re.sub(r"(?m)^pnpmfileChecksum: .*\n", "", locked)
