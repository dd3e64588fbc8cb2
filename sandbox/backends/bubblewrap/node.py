"""This machine's Node and esbuild, shown file by file, since they may be installed in the worker's home."""

import os
import re
import subprocess
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

from sandbox.backends.bubblewrap.runtime import is_system
from sandbox.fault import Fault

# Libraries go beside it, where a conda or Homebrew build looks for its own.
PROGRAMS = "/runtime/bin"
_LIBRARIES = "/runtime/lib"
# Each program, arguments that show it to work, and Debian's package.
_TOOLS = (("node", ("--eval", "0"), "nodejs"), ("esbuild", ("--version",), "esbuild"))
_LINKED = re.compile(r"(\S+) => (/.*) \(0x")
# Debian keeps parts of Node itself among its packages, which a probe must not find. Its libnode names those parts.
_DEBIANS_PART = re.compile(rb"/usr/share/nodejs/[\w./-]+\.js")


class NodeTools:
    """Looked for when the first JavaScript job comes, so that Python jobs do not wait."""

    def __init__(self, failure: Callable[..., str | None]) -> None:
        self._failure = failure
        self._mounts: list[str] = []
        self._lock = threading.Lock()

    def mounts(self) -> list[str]:
        with self._lock:
            self._mounts = self._mounts or [word for tool in _TOOLS for word in self._working(*tool)]
            return self._mounts

    def _working(self, name: str, trial: tuple[str, ...], package: str) -> list[str]:
        for program in dict.fromkeys(_installed(name)):
            mounts = _showing(program, name)
            if self._failure(mounts, f"{PROGRAMS}/{name}", *trial) is None:
                return mounts
        remedy = f"install it for the whole machine (`apt-get install {package}`), or use Docker"
        raise Fault("runtime_missing", f"bubblewrap has no {name} that its user can run; {remedy}.")


def _installed(name: str) -> Iterator[Path]:
    """A version manager's shim is passed over, as is anything else that does not run in the seal by itself."""
    for folder in (*os.get_exec_path(), "/usr/local/bin", "/usr/bin"):
        # A relative folder could be the repository's.
        if Path(folder).is_absolute() and os.access(program := Path(folder, name), os.X_OK) and program.is_file():
            real = program.resolve()
            # Installed by npm without its scripts, `esbuild` is a launcher for the program in another package.
            yield from real.parent.parent.glob(f"node_modules/@esbuild/*/bin/{name}")
            yield real


def _showing(program: Path, name: str) -> list[str]:
    shown = {f"{PROGRAMS}/{name}": program}
    for library, path in _libraries(program).items():
        if not is_system(path):
            shown[f"{_LIBRARIES}/{Path(library).name}"] = path
        if library.startswith("libnode."):
            shown |= {part: Path(part) for part in map(os.fsdecode, _DEBIANS_PART.findall(path.read_bytes()))}
    return [word for inside, path in shown.items() if path.is_file() for word in ("--ro-bind", str(path), inside)]


def _libraries(program: Path) -> dict[str, Path]:
    try:
        said = subprocess.run(["ldd", program], capture_output=True, env={"PATH": os.defpath}, timeout=60).stdout
    except (OSError, subprocess.SubprocessError):
        return {}
    return {name: Path(path).resolve() for name, path in _LINKED.findall(os.fsdecode(said))}
