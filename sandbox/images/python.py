"""Installs a Python lock file with uv, which sees the lock file and no other setting of the repository."""

import re
from typing import Any

from sandbox.backends.docker.workshop import PACKAGES, WORK
from sandbox.backends.interface import MOUNT
from sandbox.fault import brief
from sandbox.images.installation import Installation
from sandbox.images.plan import Plan, parse_lock
from sandbox.images.poetry import plan_poetry
from sandbox.locks.projects import Project, read_manifest, read_project, table
from sandbox.locks.requirements import read_requirements
from sandbox.locks.text import LockError, leads_out, within

VENV = f"{PACKAGES}/venv"
_UV_VERSION = "0.13.15"
_UV = (f"{WORK}/tools/bin/uv", "--no-config", "--no-progress", "--no-python-downloads", "--color=never")
# Debian's image has pip only as a wheel, which runs as it is.
_PIP = ("sh", "-c", 'PYTHONPATH=$(ls /usr/share/python-wheels/pip-*.whl 2>/dev/null) python3 -m pip "$@"', "pip")
_OLDEST_MINOR = 9


def install(job: Installation) -> None:
    running = job.run("python3", "-c", "import platform; print(platform.python_version())").strip()
    tool = ("--only-binary=:all:", "--disable-pip-version-check", f"--target={WORK}/tools", f"uv=={_UV_VERSION}")
    job.run(*_PIP, "install", "--quiet", "--retries=2", *tool)
    try:
        plan = _plan(job, tuple(map(int, re.findall(r"\d+", running))))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise LockError(f"{brief(job.lock.path)} is damaged ({brief(error)}); write it again with its tool.") from None
    # uv would fill it in from the operator's settings.
    if any("${" in row for row in plan.wanted):
        raise LockError(f"{brief(job.lock.path)} has a variable in a package's address; write the address out.")
    projects = [read_project(job.files, job.lock.folder), *plan.projects]
    projects = [project for project in projects if project.folder.isprintable() and not leads_out(project.folder)]
    _make_venv(job, plan.python, running)
    site = job.run("sh", "-c", f"echo {VENV}/lib/python*/site-packages").strip()

    lists = {
        "requirements": plan.wanted,
        "constraints": plan.constraints or [],
        # Another package may depend on a release of the project itself.
        "excludes": [project.name for project in projects if project.name],
    }
    job.workshop.put(WORK, {f"{name}.txt": "\n".join(rows).encode() for name, rows in lists.items()})
    flags = [f"--{name}={WORK}/{name}.txt" for name, rows in lists.items() if rows]
    flags += ["--no-deps"] * (plan.constraints is None) + ["--no-build"] * (not job.request.allow_scripts)
    if plan.wanted:
        job.run(*_UV, "pip", "install", f"--python={VENV}", *flags)
    job.workshop.put(site, {"prooftier-repository.pth": _import_path(projects)})
    # Without `site`, which would run the packages' `.pth` files. A few files that do not compile are usual.
    compiling = ("-I", "-S", "-m", "compileall", "-qq", "-j0", "--invalidation-mode=unchecked-hash", site)
    job.workshop.run((f"{VENV}/bin/python3", *compiling), "/")


def _plan(job: Installation, running: tuple[int, ...]) -> Plan:
    if job.lock.kind == "uv.lock":
        return _plan_uv(job, parse_lock(job.text))
    if job.lock.kind == "poetry.lock":
        return plan_poetry(parse_lock(job.text), job.files, job.lock.folder, running)
    found = read_requirements(job.files, job.lock.path)
    for row in found.ignored:
        job.note(f"`{row}` is left out.")
    python = table(read_manifest(job.files, job.lock.folder), "project").get("requires-python", "")
    projects = [read_project(job.files, folder) for folder in found.local]
    return Plan(found.wanted, projects, str(python), found.constraints)


def _plan_uv(job: Installation, lock: dict[str, Any]) -> Plan:
    projects = [
        Project(within(job.lock.folder, folder), package["name"])
        for package in lock["package"]
        for kind, folder in package["source"].items()
        if kind in ("editable", "virtual", "directory")
    ]
    # Of extras and groups that exclude each other, the first is installed.
    passed_over = [
        f"--no-{kind}={rival[kind]}"
        for rivals in lock.get("conflicts", ())
        for rival in rivals[1:]
        for kind in ("extra", "group")
        if kind in rival
    ]
    job.workshop.put(f"{WORK}/project", {"uv.lock": job.text.encode()})
    everything = ("--all-packages", "--all-extras", "--all-groups", *passed_over, "--no-emit-local")
    plain = ("--quiet", "--no-header", "--no-annotate", "--output-file=exported.txt")
    job.run(*_UV, "export", "--frozen", *everything, *plain, folder=f"{WORK}/project")
    return Plan(job.run("cat", f"{WORK}/project/exported.txt").splitlines(), projects, lock.get("requires-python", ""))


def _make_venv(job: Installation, versions: str, running: str) -> None:
    """Under another Python than the project's, a probe could show a fault that the project does not have."""
    if not re.fullmatch(r"[<>=!~][<>=!~\d\s.,*]+", versions):
        job.run(*_UV, "venv", "--python=python3", VENV)
    elif job.workshop.run((*_UV, "venv", f"--python={versions}", VENV), "/")[0]:
        minor = max(map(int, [_OLDEST_MINOR, *re.findall(r"[>=~]=\s*3\.(\d+)", versions)]))
        exact = re.fullmatch(r"==\s*(3\.\d+\.\d+)", versions)
        base = f"python:{exact[1] if exact else f'3.{minor}'}-slim"
        raise job.refusal(f"needs Python {brief(versions)} and the image has {running}", f"give `--base {base}`")


def _import_path(projects: list[Project]) -> bytes:
    """As an editable install would leave it: the way to each project's source in the seal."""
    folders = (within(f"{MOUNT}/repository/{project.folder}", part) for project in projects for part in ("src", "."))
    return "".join(f"{folder}\n" for folder in dict.fromkeys(folders)).encode()
