"""relink.py PACKAGES REPOSITORY: runs in the build, after npm or pnpm. It leaves only installed packages.

Every link to a workspace member, and every copy of one, becomes a link to where that member will be in the seal.
"""

import json
import os
import shutil
import sys
from pathlib import Path

# The installers' own records, which name the registry and may hold a login to it.
_RECORDS = {".package-lock.json", ".modules.yaml", ".pnpm-workspace-state-v1.json", "lock.yaml"}


def member_copied_to(folder: Path) -> "str | None":
    try:
        return str(json.loads((folder / "package.json").read_bytes())["prooftier:folder"])
    except (OSError, ValueError, LookupError, TypeError):
        return None


def main(packages: Path, repository: Path) -> None:
    for parent, folders, files in os.walk(packages):
        here = Path(parent)
        installed = "node_modules" in here.parts
        for path in [here / name for name in (*folders, *files)]:
            if path.is_symlink():
                target = Path(os.path.normpath(here / path.readlink()))
                if target.is_relative_to(packages) and "node_modules" not in target.parts:
                    path.unlink()
                    path.symlink_to(repository / target.relative_to(packages))
            elif path.is_file():
                if not installed or (path.name in _RECORDS and here.name in ("node_modules", ".pnpm")):
                    path.unlink()
            elif installed and (member := member_copied_to(path)):
                shutil.rmtree(path)
                path.symlink_to(repository / member)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
