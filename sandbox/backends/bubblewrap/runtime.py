"""The part of this machine that a probe sees: a Python, and the system's programs and libraries."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sandbox.backends.cache import NOBODY

_SYSTEM = (
    *("/usr/bin", "/usr/lib", "/usr/lib32", "/usr/lib64", "/usr/libexec", "/usr/share/zoneinfo", "/usr/share/git-core"),
    *("/usr/include", "/bin", "/lib", "/lib32", "/lib64", "/etc/alternatives", "/etc/ld.so.cache"),
)
# Where Node finds what was installed for the whole machine, in versions that the repository did not choose.
_NODE_PACKAGES = ("/usr/lib/node", "/usr/lib/nodejs", "/usr/lib/node_modules")
_SURVEY = """
import ctypes, json, os, site, sys, sysconfig
assert sys.version_info >= (3, 9)
libraries = os.path.dirname(sysconfig.get_path("stdlib"))
print(json.dumps([os.path.realpath(sys.executable), libraries, site.getsitepackages()]))
"""


@dataclass(frozen=True)
class Runtime:
    python: str
    mounts: tuple[str, ...]


def as_sandbox_user() -> dict[str, Any]:
    """Arguments for `subprocess`. Root stays root to the kernel inside a user namespace, with no limit on processes."""
    return {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}


def find_runtime() -> Runtime | None:
    """The worker's own Python, without its environment, if the sandbox's user can run it; otherwise the system's."""
    own = Path(sys.base_prefix, "bin", f"python{sys.version_info.major}.{sys.version_info.minor}")
    for candidate in (own, Path("/usr/bin/python3")):
        command = [str(candidate), "-I", "-S", "-c", _SURVEY]
        try:
            said = subprocess.run(
                command, capture_output=True, check=True, cwd="/", env={}, timeout=60, **as_sandbox_user()
            )
        except (OSError, subprocess.SubprocessError):
            continue
        python, libraries, packages = json.loads(said.stdout)
        if Path(libraries).is_relative_to("/tmp"):
            continue  # Inside the seal, that is the scratch space.
        return Runtime(python, _mounts([*_SYSTEM, libraries, python], [*packages, *_NODE_PACKAGES, *_private()]))
    return None


def is_system(path: Path) -> bool:
    """Whether every seal shows it."""
    return any(map(path.is_relative_to, _SYSTEM))


def _private() -> list[str]:
    """The worker's own folders, should one of them lie inside what is shown."""
    environment = sys.prefix if sys.prefix != sys.base_prefix else None
    return [folder for folder in (environment, os.environ.get("HOME"), os.environ.get("PROOFTIER_DATA")) if folder]


def _mounts(wanted: list[str], private: list[str]) -> tuple[str, ...]:
    words: list[str] = []
    shown: list[Path] = []
    for path in map(Path, dict.fromkeys(wanted)):
        if path.is_symlink() and str(path) in _SYSTEM:
            words += ["--symlink", str(path.readlink()), str(path)]
        elif path.exists() and not any(map(path.is_relative_to, shown)):
            words += ["--ro-bind", str(path), str(path)]
            shown.append(path)
    hidden: list[Path] = []
    for path in sorted({Path(folder).resolve() for folder in private}):
        if (
            any(folder in path.parents for folder in shown)
            and path.is_dir()
            and not any(map(path.is_relative_to, hidden))
        ):
            words += ["--tmpfs", str(path), "--remount-ro", str(path)]
            hidden.append(path)
    return tuple(words)
