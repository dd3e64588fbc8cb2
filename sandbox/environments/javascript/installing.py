"""Installs a JavaScript project's packages with its own package manager, laid out as in the repository."""

import copy
import io
import json
import re
import tarfile
from typing import Any

from sandbox.backends.interface import MOUNT
from sandbox.backends.store import Description, Draft, Layer
from sandbox.environment import Environment, combined
from sandbox.environments import conda
from sandbox.environments.builder import Builder, Ended
from sandbox.environments.files import table, within
from sandbox.environments.indexes import Indexes, without_logins
from sandbox.environments.installer import SUPERVISOR, Installation, Installed
from sandbox.environments.javascript import addresses, managers
from sandbox.environments.javascript.managers import NPM, TOOL, WORK, Manager
from sandbox.environments.javascript.project import DEPENDENCIES, NodeProject
from sandbox.fault import brief

_ROOT = f"{MOUNT}/repository"
# `node_modules.tidy` tells a copy of a workspace member by this field, which holds its folder, and a stand-in.
_MARK = "prooftier:folder"
_STAND_IN = "/tmp/absent.tgz"
_MOST_TRIES = 30
_SCRIPT_SECONDS = 900
_NAME = r"((?:@[\w.-]+/)?[\w.-]+)"
# How the managers name a package that the registry does not give, where they do not give its address.
_CULPRITS = [
    re.compile(pattern.replace("NAME", _NAME))
    for pattern in (
        r"No matching version found for NAME@",
        r"(?:any versions for|find package|found for specifier) \"NAME",
        r"YN00(?:27|35|41|82): [^\w@]*NAME@",
    )
]
_RELEASE = re.compile(r"(?:[\w.-]{1,200}@(?:npm:)?|version\W{1,4})\d+\.\d+\.\d+")
_REFUSED = re.compile(r"\b(E|_)?40[134]\b|(?i:not found|unauthorized|forbidden|authoriz)")
_ELSE = "name an image that has it with `--image`"


def install(job: Installation) -> Installed:
    line = str(job.project.versions.lines()[0])
    installed = Installed(line)
    if not job.project.source:
        return installed
    runtime, drafts, rounds = job.runtimes(conda.node(line), SUPERVISOR), {MOUNT: job.draft.location}, job.rounds()
    for number, (project, indexes) in enumerate(rounds, 1):
        assert isinstance(project, NodeProject)
        manager = managers.manager_of(project, job.installer.backend.architecture())
        tool = {TOOL: _tool(job, runtime, manager.package).location} if manager.package else {}
        with job.online(combined(runtime, Environment(layers=tool)), drafts, indexes) as builder:
            installed.missing = {}
            _Round(job, builder, project, manager, indexes, installed).run()
            if number < len(rounds):
                # The next round needs the cache, which is gone before any package's code runs.
                continue
            builder.call("contents.remove", WORK)
            packages = builder.call("node_modules.tidy", _ROOT)
            job.finish(builder, MOUNT)
    assert isinstance(project, NodeProject)
    _run_scripts(job, runtime, project, packages, installed)
    direct = {
        name for manifest in project.manifests.values() for kind in DEPENDENCIES for name in table(manifest, kind)
    }
    kept = (each for each in reversed(packages) if each["name"] in direct and each["name"] not in installed.missing)
    installed.packages = dict(sorted({each["name"]: each["version"] for each in kept}.items()))
    return installed


class _Round:
    def __init__(
        self,
        job: Installation,
        builder: Builder,
        project: NodeProject,
        manager: Manager,
        indexes: Indexes,
        installed: Installed,
    ) -> None:
        self._job, self._builder, self._project, self._manager = job, builder, project, manager
        self._indexes, self._installed, self._missing = indexes, installed, installed.missing
        self._is_locked = project.source in project.others

    def run(self) -> None:
        job, builder, manager, options = self._job, self._builder, self._manager, self._job.options
        allowed = ["*"] if options.trusted else addresses.allowed_hosts(self._indexes)
        denied = ["*github.com:*"] if manager.prepares_archives and not options.allow_scripts else []
        variables = _behind_gate(builder, self._indexes, allowed, denied, allows_git=options.allow_scripts)
        builder.write("/tmp", {"absent.tgz": _stand_in()})
        self._leave_out_addresses()
        frozen = self._is_locked and not self._missing
        for _ in range(_MOST_TRIES):
            builder.write(_ROOT, self._staged())
            command = (*manager.command, *(manager.frozen if frozen else manager.loose))
            ended = builder.run(
                *command, folder=within(_ROOT, self._project.folder), variables=variables | manager.variables
            )
            seen = builder.call("gate.report")
            if not ended.status:
                self._installed.from_lock = frozen or self._kept_to_lock()
                return
            if seen["unreachable"] or (ended.lacked_network and not seen["refused"]):
                raise self._indexes.out_of_reach(
                    "An npm package", next(iter(seen["unreachable"].values()), ended.words)
                )
            if (name := self._culprit(ended)) and name not in self._missing and not seen["refused"]:
                self._missing[name] = self._why_missing(ended)
            elif not frozen and seen["refused"]:
                host = brief(next(iter(seen["refused"])))
                remedy = (
                    "if you trust it, run `{build}`, or name it in PROOFTIER_DOWNLOAD_HOSTS"
                    " if your registry keeps its files there"
                )
                raise job.failure(
                    f"one comes from {host}, which is not your registry", _ELSE if options.trusted else remedy
                )
            elif not frozen:
                raise job.failure(ended.gist())
            frozen = False
        raise job.failure(f"over {_MOST_TRIES} of them cannot be had")

    def _kept_to_lock(self) -> bool:
        """A manager refuses a lock file that it would merely write in a newer format."""
        if self._missing or not self._is_locked:
            return False
        after = self._builder.read(f"{_ROOT}/{self._project.source}")
        return set(_RELEASE.findall(after)) == set(_RELEASE.findall(self._lock()))

    def _leave_out_addresses(self) -> None:
        """The gate would refuse them, and then the manager would install nothing."""
        options, project = self._job.options, self._project
        listed = [
            each
            for manifest in project.manifests.values()
            for kind in DEPENDENCIES
            for each in table(manifest, kind).items()
        ]
        own = tuple(addresses.registries(self._indexes))
        for name, spec in (*listed, *addresses.in_lock(self._lock())):
            is_git = addresses.is_git(spec := str(spec))
            if spec.startswith("exec:"):
                self._missing[name] = f"a script of the repository makes it; {_ELSE}"
            elif (
                addresses.is_address(spec)
                and not spec.startswith(own)
                and not (options.allow_scripts if is_git else options.trusted)
            ):
                flag = " --allow-scripts" * is_git
                self._missing[name] = (
                    f"it comes from {brief(without_logins(spec))}, and not from your registry;"
                    f" if you trust that, run `{{build}}{flag}`"
                )

    def _culprit(self, ended: Ended) -> str | None:
        named = next(filter(None, (pattern.search(ended.words) for pattern in _CULPRITS)), None)
        return (
            named[1]
            if named
            else addresses.package_at(ended.words, self._indexes)
            if _REFUSED.search(ended.words)
            else None
        )

    def _why_missing(self, ended: Ended) -> str:
        if self._job.base and self._job.installer.indexes.has_credentials("javascript"):
            return "no credential is sent for what a change adds; if you trust the change, run `{build}`"
        return f"your registry does not give it ({ended.gist()}); check your own .npmrc, and then run `{{build}}`"

    def _lock(self) -> str:
        source = str(self._project.source)
        text = "" if source.endswith("b") else self._project.others.get(source, b"").decode()
        # What a .pnpmfile did is in the lock file already. pnpm would still miss the file.
        return re.sub(r"(?m)^pnpmfileChecksum: .*\n", "", addresses.from_own_registries(text, self._indexes))

    def _staged(self) -> dict[str, bytes | str]:
        project, manifests = self._project, copy.deepcopy(self._project.manifests)
        staged: dict[str, bytes | str] = {
            **project.others,
            **({str(project.source): lock} if (lock := self._lock()) else {}),
        }
        for manifest in manifests.values():
            for kind in (*DEPENDENCIES, "peerDependencies", "overrides", "resolutions"):
                for name in self._missing.keys() & table(manifest, kind).keys():
                    del manifest[kind][name]
        if absent := dict.fromkeys(self._missing, f"file:{_STAND_IN}"):
            path = within(project.folder, "pnpm-workspace.yaml")
            workspace = json.loads(project.others.get(path, b"{}"))
            in_workspace = not self._manager.overrides or ("overrides" in workspace and project.manager == "pnpm")
            settings = workspace if in_workspace else manifests[project.folder]
            for key in ("overrides",) if in_workspace else self._manager.overrides:
                settings[key] = settings = dict(table(settings, key))
            settings |= absent
            staged |= {path: json.dumps(workspace)} if in_workspace else {}
        return staged | {
            within(folder, "package.json"): json.dumps({**each, _MARK: folder}, indent=2)
            for folder, each in manifests.items()
        }


def _behind_gate(
    builder: Builder, indexes: Indexes, allowed: list[str], denied: list[str], *, allows_git: bool
) -> dict[str, str]:
    proxies = {name: value for name in ("http", "https", "no") if (value := indexes.proxies.get(f"{name}_proxy"))}
    rules = {"allowed": allowed, "denied": denied, "registries": addresses.allowed_hosts(indexes)}
    gate = builder.call("gate.start", rules, proxies)
    builder.write("/tmp", managers.user_settings(indexes, gate))
    builder.write(WORK, {"tmp/.keep": b""})
    return managers.variables(indexes, gate, allows_git=allows_git)


def _tool(job: Installation, runtime: Environment, package: str) -> Layer:
    indexes = job.installer.indexes

    def make(draft: Draft) -> Description:
        with job.online(runtime, {MOUNT: draft.location}, indexes) as builder:
            variables = _behind_gate(builder, indexes, ["*"], [], allows_git=False)
            if (
                ended := builder.run(*NPM, "install", "--no-save", f"--prefix={MOUNT}", package, variables=variables)
            ).status:
                raise indexes.out_of_reach(
                    package, next(iter(builder.call("gate.report")["unreachable"].values()), ended.words)
                )
            builder.call("contents.remove", WORK, f"{MOUNT}/node_modules/.package-lock.json")
            return Description(builder.call("contents.size", MOUNT), package, {})

    return job.installer.layer(f"tool-1-{package}", package, make)


def _run_scripts(
    job: Installation, runtime: Environment, project: NodeProject, packages: list[dict[str, Any]], installed: Installed
) -> None:
    """A package whose script fails is removed: half installed, its errors would pass for the repository's."""
    root = within(_ROOT, project.folder)
    patches = {
        path: text for path, text in project.others.items() if path.startswith(within(project.folder, "patches") + "/")
    }
    applies_patches = patches and any(each["name"] == "patch-package" for each in packages)
    pending = [each for each in packages if each["scripts"]]
    for compilers in (False, True):
        if not (pending or applies_patches):
            return
        with job.for_scripts(runtime, {MOUNT: job.draft.location}, compilers=compilers) as builder:
            builder.variables |= {"npm_config_nodedir": conda.NODE, "JOBS": "max", "INIT_CWD": root}
            # Some scripts look for the project that they are installed in.
            builder.write(_ROOT, {**patches, within(project.folder, "package.json"): "{}"})
            if applies_patches:
                if (ended := builder.run("node_modules/.bin/patch-package", folder=root)).status:
                    raise job.failure(f"patch-package failed: {ended.cause()}")
                applies_patches = False
            failed = [(each, ended) for each in pending if (ended := _run_own(builder, each)).status]
            pending = [each for each, ended in failed if ended.was_compiling and not compilers]
            for each, ended in failed:
                if each not in pending:
                    builder.call("contents.remove", each["folder"])
                    remedy = (
                        _ELSE
                        if job.options.allow_scripts
                        else "if it downloads something and you trust it, run `{build} --allow-scripts`"
                    )
                    installed.missing[each["name"]] = f"its install script failed ({ended.cause()}); {remedy}"
            # A script may have written into the project, as husky and patch-package do.
            builder.call("node_modules.tidy", _ROOT)


def _run_own(builder: Builder, package: dict[str, Any]) -> Ended:
    gyp = f"{conda.NODE}/lib/node_modules/npm/node_modules/node-gyp/bin/node-gyp.js"
    for script in package["scripts"]:
        command = ("node", gyp, "rebuild") if script == "gyp" else (*NPM, "--workspaces=false", "run", script)
        if (ended := builder.run(*command, folder=package["folder"], seconds=_SCRIPT_SECONDS)).status:
            return ended
    return Ended(0, "")


def _stand_in() -> bytes:
    """What takes the place of a package that cannot be had, until the manager has run."""
    archive, manifest = io.BytesIO(), json.dumps({"name": "absent", "version": "0.0.0", _MARK: None}).encode()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        member = tarfile.TarInfo("package/package.json")
        member.size = len(manifest)
        tar.addfile(member, io.BytesIO(manifest))
    return archive.getvalue()
