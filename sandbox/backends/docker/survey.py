"""Runs sealed in an image: says which of the given `node_modules` folders it has, and which of their links leave them.

It answers like a harness, so it must suit Python 3.9.
"""

import contextlib
import json
import os
import shutil
import sys
from pathlib import Path


def survey(modules: Path, review: Path) -> "dict[str, str | None]":
    """Each package, and where it is if that is in the image's own source. Empty if none is."""
    found: dict[str, str | None] = {}
    for child in modules.iterdir():
        for package in child.iterdir() if child.name.startswith("@") and child.is_dir() else [child]:
            real = Path(os.path.realpath(package))
            sound = "node_modules" in real.parts or any(map(real.is_relative_to, (modules.resolve(), review)))
            found[str(package.relative_to(modules))] = None if sound else str(real)
    return found if any(found.values()) else {}


def main() -> None:
    order, surveyed = json.loads(sys.stdin.readline()), {}
    for place in order["places"]:
        with contextlib.suppress(OSError):
            surveyed[place] = survey(Path(place), Path(order["review"]))
    answer = {"places": surveyed, "workdir": os.path.realpath(order["workdir"]), "node": shutil.which("node")}
    print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
