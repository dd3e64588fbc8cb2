"""The manifests that serve a file, and what each language must offer to install them."""

import hashlib
import re
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Protocol, cast

from sandbox.environment import Environment
from sandbox.environments.files import Files, folder_of
from sandbox.environments.versions import Versions

if TYPE_CHECKING:
    from sandbox.backends.store import Layer
    from sandbox.environments.conda import Package
    from sandbox.environments.installer import Installation, Installed, Installer

LANGUAGES = ("python", "javascript", "go")
# Raised when the same files come to give another environment.
_RECIPE = 4
_VERSION = re.compile(r"\d+\.\d+[\w.+-]*")
# A project below one of these is prepared ahead only when it is asked for.
_ASIDE = frozenset(
    {"test", "tests", "testdata", "e2e", "fixture", "fixtures", "example", "examples", "sample", "samples", "demo"}
    | {"demos", "doc", "docs", "benchmark", "benchmarks", "template", "templates", "vendor", "third_party"}
    | {"node_modules", "playground"}
)


@dataclass(frozen=True)
class Project:
    """Each language adds what its installer reads. All of that is in its `repr`, which names the environment."""

    versions: Versions
    files: Files = field(repr=False, compare=False)
    folder: str = "."
    # The lock file, or else the manifest. None for a project that has no packages.
    source: str | None = None

    @property
    def language(self) -> str:
        return self.versions.language

    @cached_property
    def name(self) -> str:
        return self.name_with(None)

    def name_with(self, base: "Project | None") -> str:
        digest = hashlib.sha256(ascii((_RECIPE, self, base and base.name)).encode()).hexdigest()
        return f"prooftier-packages-{self.language}:{digest[:24]}"

    def declared(self) -> dict[str, str]:
        """What the manifests ask of each package that is not optional."""
        return {}

    def only_adds_to(self, base: "Project") -> bool:
        """Whatever a lock file's format, a package that is moved to another version takes a version number away."""
        taken_away = Counter(_VERSION.findall(repr(base))) - Counter(_VERSION.findall(repr(self)))
        return not taken_away and base.declared().items() <= self.declared().items()


class Ecosystem(Protocol):
    # A file of one of these names may start a project.
    MANIFESTS: tuple[str, ...]

    def find(self, files: Files, folder: str) -> Project:
        """The project of the files in this folder. It runs for every review, so it is quick. Raises `Fault`."""

    def runtimes(self, project: Project) -> "list[Package]":
        """All that a project with no packages needs."""

    def install(self, job: "Installation") -> "Installed":
        """Fill the job's draft. Raises `Fault`."""

    def mounted(self, installer: "Installer", layer: "Layer") -> Environment:
        """The packages with their runtime."""


def ecosystem(language: str) -> Ecosystem:
    return cast(Ecosystem, import_module(f"{__package__}.{language}"))


def is_name(name: str, language: str) -> bool:
    return bool(re.fullmatch(rf"prooftier-packages-{language}:[0-9a-f]{{24}}", name))


def survey(files: Files, language: str) -> tuple[list[Project], list[str]]:
    """The repository's main projects, and the folders of what may be others: fixtures and examples."""
    own, main, others = ecosystem(language), {}, []
    for folder in sorted({folder_of(path) for path in files.paths() if path.rpartition("/")[2] in own.MANIFESTS}):
        parts = [] if folder == "." else folder.split("/")
        if any(part.strip("_").lower() in _ASIDE or part.startswith(".") for part in parts):
            others.append(folder)
        elif (project := own.find(files, folder)).source:
            main[project.name] = project
    return list(main.values()), others
