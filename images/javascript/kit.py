"""kit.py FOLDER: copy this Python there, with its loader and libraries, so that it runs in an image that has none."""

import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

# Large, and of no use to a supervisor. Without `_ssl` and `_hashlib`, OpenSSL stays behind too.
_LEFT_OUT = shutil.ignore_patterns(
    *("*-packages", "config-*", "sitecustomize*", "ensurepip", "idlelib", "lib2to3", "pydoc_data", "test", "tkinter"),
    *("*.opt-?.pyc", "_curses*", "_*dbm*", "_hashlib*", "_sqlite3*", "_ssl*", "_test*", "_tkinter*", "readline*"),
)


def main(kit: Path) -> None:
    python, libraries = kit / "python/bin/python3", kit / "python/lib"
    standard = Path(sysconfig.get_path("stdlib"))
    shutil.copytree(standard, libraries / standard.name, ignore=_LEFT_OUT, ignore_dangling_symlinks=True)
    python.parent.mkdir()
    shutil.copy(sys.executable, python)
    # The files' times change on the way into a volume, and bytecode that goes by them would be ignored.
    compiling = ["-m", "compileall", "-qf", "--invalidation-mode", "unchecked-hash", libraries]
    subprocess.run([sys.executable, *compiling], check=True)
    programs = [sys.executable, *libraries.rglob("*.so")]
    linked = subprocess.run(["ldd", *programs], capture_output=True, text=True, check=True).stdout
    for library in map(Path, set(re.findall(r"(/\S+) \(0x", linked))):
        shutil.copy(library, libraries / library.name)
    (libraries / "loader").symlink_to(next(libraries.glob("ld-*")).name)


main(Path(sys.argv[1]))
