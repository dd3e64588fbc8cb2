"""uv, and the tools that it installs: other package managers, and pytest."""

from collections.abc import Iterable

from sandbox.backends.store import Description, Draft, Layer
from sandbox.environments import conda
from sandbox.environments.builder import Builder, Ended
from sandbox.environments.indexes import Indexes
from sandbox.environments.installer import Installer

# Where a draft is mounted, and not where a Python looks for packages.
DRAFT = "/draft"
_UV = ("uv", "pip", "install", "--no-config", "--no-progress", "--no-python-downloads", "--color=never", "--no-build")
# Tests are a third of many a large package, and are never imported.
_COMPILING = ("-I", "-S", "-m", "compileall", "-qq", "-j0", "--invalidation-mode=unchecked-hash", "-x", "/tests/")


def uv_install(builder: Builder, indexes: Indexes, target: str, *flags: str, further: Iterable[str] = ()) -> Ended:
    """Wheels only, so it runs no package's code. `target` is in a draft, whose `.cache` it uses."""
    variables = {
        "UV_DEFAULT_INDEX": indexes.python[0],
        "UV_INDEX": " ".join([*indexes.python[1:], *further]),
        "UV_INSECURE_HOST": " ".join(indexes.insecure_hosts),
        "UV_CACHE_DIR": f"/{target.split('/')[1]}/.cache",
    }
    command = (*_UV, f"--python={conda.PYTHON}/bin/python3", f"--target={target}", *flags)
    ended = builder.run(*command, variables={name: value for name, value in variables.items() if value})
    if ended.lacked_network:
        raise indexes.out_of_reach("A Python package", ended.words)
    return ended


def compile_all(builder: Builder, folder: str, mounted_at: str) -> None:
    """No run could write bytecode. Compiling runs nothing, and a few files that do not compile are usual."""
    builder.run("python3", *_COMPILING, "-d", mounted_at, folder)


def tool_layer(installer: Installer, base: str | None, line: str, name: str, rows: tuple[str, ...]) -> Layer:
    """Laid out as a tree's layer is."""
    title = f"{name} for Python {line}"

    def make(draft: Draft) -> Description:
        environment, indexes = installer.runtimes(conda.python(line), conda.INSTALLER, base=base), installer.indexes
        with installer.online(environment, {DRAFT: draft.location}, indexes) as builder:
            if (ended := uv_install(builder, indexes, f"{DRAFT}/repository", *rows)).status:
                raise indexes.out_of_reach(name, ended.words)
            builder.call("contents.remove", f"{DRAFT}/.cache")
            # A package manager runs once, and imports a small part of itself.
            if name == "pytest":
                compile_all(builder, f"{DRAFT}/repository", "/tools/repository")
            return Description(builder.call("contents.size", DRAFT), title, {})

    return installer.layer(f"tool-1-{name}-python-{line}", title, make)
