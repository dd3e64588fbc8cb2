"""Runs sealed in an image: says which of the given `node_modules` folders it has, and which of their links leave them.

It answers like a harness, so it must suit Python 3.9.
"""

import contextlib
import json
import os
import sys
from pathlib import Path


def survey(modules: Path) -> "dict[str, str | None]":
    """Each package, and where it is if that is not among installed packages. Such a link is a workspace's."""
    found: dict[str, str | None] = {}
    for child in modules.iterdir():
        for package in child.iterdir() if child.name.startswith("@") and child.is_dir() else [child]:
            real = Path(os.path.realpath(package))
            installed = "node_modules" in real.parts or real.is_relative_to(modules.resolve())
            found[str(package.relative_to(modules))] = None if installed else str(real)
    return found if any(found.values()) else {}


def main() -> None:
    order, surveyed = json.loads(sys.stdin.readline()), {}
    for place in order["places"]:
        with contextlib.suppress(OSError):
            surveyed[place] = survey(Path(place))
    print(json.dumps({"places": surveyed, "workdir": os.path.realpath(order["workdir"])}), flush=True)


if __name__ == "__main__":
    main()
