"""Finds an environment's layers in a back end's store, and makes those that are missing."""

import contextlib
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager
from contextvars import copy_context
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from sandbox import limits
from sandbox.backends.cache import size_limit
from sandbox.backends.interface import Backend
from sandbox.backends.store import Description, Draft, Layer
from sandbox.environment import Environment, combined
from sandbox.environments import conda
from sandbox.environments.builder import Builder, open_builder
from sandbox.environments.indexes import Indexes, read_indexes
from sandbox.environments.project import Project, ecosystem
from sandbox.fault import Fault, brief

Mode = Literal["auto", "never", "later"]

# Process 1 in JavaScript and Go. The worker's own line can use the harness's bytecode.
SUPERVISOR = conda.python(f"{sys.version_info.major}.{sys.version_info.minor}")
# The other probes of a review should not each wait for the same failure.
_FAILURE_SECONDS = 30
# A package may hold a shorter one by chance.
_SHORTEST_SECRET = 12
_MOST_RECORDED = 400


class NotInstalled(Exception):
    """A layer is missing, and nothing may be fetched."""


class InstallWanted(Exception):
    """A layer is missing, and is to be fetched by a worker that holds up nothing else."""


@dataclass(frozen=True)
class Options:
    """What only `images build` asks for. An environment stands until it asks for more."""

    # Addresses in the project's own files may be fetched.
    trusted: bool = False
    # Packages' code may run with a network.
    allow_scripts: bool = False
    extras: tuple[str, ...] = ()
    base: str | None = None

    def added_to(self, stored: Mapping[str, Any]) -> "Options":
        extras = tuple(sorted({*self.extras, *stored["extras"]}))
        return replace(
            self,
            allow_scripts=self.allow_scripts or stored["allow_scripts"],
            extras=extras,
            base=self.base or stored["base"],
        )


@dataclass
class Installed:
    """The record of a layer of packages."""

    # The runtime's release line, such as `3.12`.
    line: str
    from_lock: bool = False
    packages: dict[str, str] = field(default_factory=dict)
    # Why each of these could not be had, and the remedy. `{build}` stands for the command that prepares it.
    missing: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)


class Installer:
    """Its methods raise `Fault`, and by its mode `NotInstalled` or `InstallWanted`."""

    def __init__(
        self,
        backend: Backend,
        mode: Mode = "auto",
        step: Callable[[str], AbstractContextManager[object]] = contextlib.nullcontext,
        options: Options = Options(),
        bundle: bytes = b"",
    ) -> None:
        self.backend, self.options = backend, options
        self._mode, self._step, self._bundle = mode, step, bundle
        self._failures: dict[str, tuple[float, Fault]] = {}
        self._lock = threading.Lock()

    @cached_property
    def indexes(self) -> Indexes:
        return read_indexes(self._bundle)

    def packages(self, project: Project, base: Project | None = None) -> Layer:
        """`base` is the project before the change. Only its packages are fetched with credentials."""
        with self.backend.failures():
            found = self.backend.store.find(project.name)
        options = (
            self.options.added_to(found.description.record["options"])
            if found and self.options.trusted
            else self.options
        )
        if base and base.name == project.name:
            project, base = base, None
        if found or (base and not self.indexes.has_credentials(project.language)):
            base = None

        def serves(layer: Layer) -> bool:
            record = layer.description.record
            is_same = (
                replace(Options(**record["options"]), extras=tuple(record["options"]["extras"]), trusted=True)
                == options
            )
            return not options.trusted or (is_same and not record["missing"])

        def make(draft: Draft) -> Description:
            job = Installation(self, draft, project, base, options)
            installed = ecosystem(project.language).install(job)
            record = {**asdict(installed), "source": project.source, "options": asdict(options)}
            return Description(job.size, title or "A project with no packages", record)

        title = f"The packages of {brief(project.source)}" if project.source else None
        if not (project.source or found):
            self.runtimes(*ecosystem(project.language).runtimes(project), base=options.base)
        return self.layer(project.name_with(base), title, make, serves, fetches=bool(project.source))

    def environment(self, language: str, layer: Layer) -> Environment:
        record = layer.description.record
        packages = dict(list(record["packages"].items())[:_MOST_RECORDED])
        resolved = {
            "name": layer.key,
            "source": record["source"],
            "from_lock": record["from_lock"],
            "packages": packages,
        }
        mounted = ecosystem(language).mounted(self, layer)
        return replace(mounted, resolved={**resolved, "missing": sorted(record["missing"])})

    def runtimes(self, *packages: conda.Package, base: str | None = None) -> Environment:
        """With the system that they run on. Those that are missing are fetched side by side."""
        wanted = [*packages, *[conda.SYSTEM] * (not self.backend.has_system and not base)]
        with self.backend.failures():
            layers = [self.backend.store.find(package.key) for package in wanted]
        if not all(layers):
            with ThreadPoolExecutor(len(wanted)) as pool:
                # The context names the review in the service's log.
                fetches = [pool.submit(copy_context().run, self._runtime, package) for package in wanted]
                layers = [fetch.result() for fetch in fetches]
        return Environment(
            base,
            layers={package.mount: layer.location for package, layer in zip(wanted, layers, strict=True) if layer},
            programs=tuple(f"{package.mount}/bin" for package in packages),
        )

    def layer(
        self,
        key: str,
        title: str | None,
        make: Callable[[Draft], Description],
        serves: Callable[[Layer], bool] = lambda _: True,
        *,
        fetches: bool = True,
    ) -> Layer:
        def making(draft: Draft) -> Description:
            with self._lock:
                when, fault = self._failures.get(key, (0, None))
            if fault and time.monotonic() - when < _FAILURE_SECONDS:
                raise fault
            size_limit()  # With a bad one, the cache would grow for ever.
            try:
                with self._step(title) if title else contextlib.nullcontext():
                    return make(draft)
            except Fault as failure:
                with self._lock:
                    self._failures |= {} if failure.retry else {key: (time.monotonic(), failure)}
                raise

        with self.backend.failures():
            if fetches and self._mode != "auto":
                if found := self.backend.store.find(key):
                    return found
                raise NotInstalled if self._mode == "never" else InstallWanted
            return self.backend.store.holding(key, making, serves)

    @contextlib.contextmanager
    def online(
        self,
        environment: Environment,
        drafts: Mapping[str, str],
        indexes: Indexes,
        most_bytes: int = limits.INSTALL_BYTES,
    ) -> Iterator[Builder]:
        """Run no package's code in it."""
        with open_builder(self.backend, environment, drafts, indexes, most_bytes) as builder:
            yield builder
            self.check_for_secrets(builder, list(drafts))

    def check_for_secrets(self, builder: Builder, folders: list[str]) -> None:
        """Every probe can read a layer, and what it prints is shown in a review."""
        secrets = [secret for secret in self.indexes.secrets if len(secret) >= _SHORTEST_SECRET]
        if secrets and (where := builder.call("contents.search", folders, secrets)):
            reason = (
                f"Installing left one of your credentials in {brief(self.indexes.masked(where))}, so it was discarded"
            )
            raise Fault(
                "install_failed", f"{reason}; remove the package that holds it, or name an image with `--image`."
            )

    def _runtime(self, package: conda.Package) -> Layer:
        def make(draft: Draft) -> Description:
            return conda.install(package, draft, self.backend.architecture(), self.backend.store.cache, self.indexes)

        return self.layer(package.key, package.title, make)


@dataclass
class Installation:
    """One layer of packages being made."""

    installer: Installer
    draft: Draft
    project: Project
    base: Project | None = None
    options: Options = Options()
    most_bytes: int = limits.INSTALL_BYTES
    # Known once it is finished.
    size: int = 0

    def rounds(self) -> list[tuple[Project, Indexes]]:
        """What to install, one on top of the other, and how each may be fetched."""
        indexes = self.installer.indexes
        if self.base is None:
            return [(self.project, indexes)]
        return [*[(self.base, indexes)] * bool(self.base.source), (self.project, indexes.anonymous())]

    def runtimes(self, *packages: conda.Package) -> Environment:
        return self.installer.runtimes(*packages, base=self.options.base)

    def online(
        self, environment: Environment, drafts: Mapping[str, str], indexes: Indexes
    ) -> AbstractContextManager[Builder]:
        return self.installer.online(self._with_git(environment), drafts, indexes, self.most_bytes)

    def offline(self, environment: Environment, drafts: Mapping[str, str]) -> AbstractContextManager[Builder]:
        return open_builder(self.installer.backend, environment, drafts, None, self.most_bytes)

    def for_scripts(
        self, environment: Environment, drafts: Mapping[str, str], *, compilers: bool = False
    ) -> AbstractContextManager[Builder]:
        """Where packages' code runs. Only `--allow-scripts` gives it a network, and no index's login."""
        environment = combined(environment, self.runtimes(conda.COMPILERS)) if compilers else environment
        indexes = self.installer.indexes.anonymous() if self.options.allow_scripts else None
        return open_builder(self.installer.backend, self._with_git(environment), drafts, indexes, self.most_bytes)

    def _with_git(self, environment: Environment) -> Environment:
        is_needed = self.options.allow_scripts and not self.installer.backend.has_system
        return combined(environment, self.runtimes(conda.NETWORKED_GIT)) if is_needed else environment

    def finish(self, builder: Builder, folder: str) -> None:
        self.size = builder.call("contents.size", folder)

    def failure(
        self, cause: str, remedy: str = "mend that file, or name an image that has them with `--image`"
    ) -> Fault:
        return Fault(
            "install_failed",
            f"The packages of {brief(self.project.source)} could not be installed ({cause}); {remedy}.",
        )
