"""This machine's Go, shown at a path of its own, since it may be installed in the worker's home."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

from sandbox.fault import Fault

GO_ROOT = "/runtime/go"
# Debian's root has links to some of these in another folder.
_PARTS = ("bin", "pkg", "src", "lib", "VERSION", "go.env")


class GoTools:
    """Looked for when the first Go job comes."""

    def __init__(self, failure: Callable[..., str | None]) -> None:
        self._failure = failure
        self._mounts: list[str] = []

    def mounts(self) -> list[str]:
        self._mounts = self._mounts or self._working()
        return self._mounts

    def _working(self) -> list[str]:
        for root in dict.fromkeys(_roots()):
            mounts = [word for shown in _shown(root) for word in ("--ro-bind", *shown)]
            if self._failure(mounts, f"{GO_ROOT}/bin/go", "version") is None:
                return mounts
        remedy = "install Go 1.23 or later for the whole machine, or use Docker"
        raise Fault("runtime_missing", f"bubblewrap has no go that its user can run; {remedy}.")


def _roots() -> Iterator[Path]:
    for folder in (*os.get_exec_path(), "/usr/local/go/bin", "/usr/bin"):
        # A relative folder could be the repository's.
        if Path(folder).is_absolute() and os.access(program := Path(folder, "go"), os.X_OK):
            root = program.resolve().parent.parent
            if (root / "src/runtime").is_dir():
                yield root


def _shown(root: Path) -> Iterator[tuple[str, str]]:
    for name in _PARTS:
        # So has its `pkg`, and a link would lead nowhere in the seal.
        for path in (root / name).iterdir() if name == "pkg" else [root / name]:
            if path.exists():
                yield str(path.resolve()), f"{GO_ROOT}/{path.relative_to(root)}"
