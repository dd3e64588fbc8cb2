"""rattler_install.py PLATFORM SPECS SKIPPED PREFIX MOUNT CACHE: unpack packages, and print the first one's version.

The channel is in PROOFTIER_CONDA_CHANNEL, since its address may hold a password.
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler
from rattler.exceptions import SolverError

_UNSOLVABLE = 4
# The sandbox's system, which need not be this machine's.
_SYSTEM = {"__glibc": "2.28", "__linux": "5.10", "__unix": "0"}


async def install(platform: str, specs: str, skipped: str, prefix: str, mount: str, cache: str) -> None:
    system = [
        rattler.GenericVirtualPackage(rattler.PackageName(name), rattler.Version(version), rattler.BuildString("0"))
        for name, version in _SYSTEM.items()
    ]
    records = await rattler.solve(
        [os.environ["PROOFTIER_CONDA_CHANNEL"]],
        specs.split(","),
        gateway=rattler.Gateway(cache_dir=Path(cache)),
        platforms=[rattler.Subdir(platform), "noarch"],
        virtual_packages=system,
    )
    await rattler.install(
        [record for record in records if record.name.normalized not in skipped.split(",")],
        prefix,
        cache_dir=Path(prefix).with_name("packages"),
        platform=rattler.Subdir(platform),
        execute_link_scripts=False,
        show_progress=False,
        alternative_target_prefix=mount,
    )
    print(next(record.version for record in records if record.name.normalized == specs.split()[0]), flush=True)


if __name__ == "__main__":
    status = 0
    try:
        asyncio.run(install(*sys.argv[1:]))
    except Exception as error:
        print(" ".join(str(error).split()), file=sys.stderr, flush=True)
        status = _UNSOLVABLE if isinstance(error, SolverError) else 1
    # The library's threads may still be at work, and can crash an interpreter that is shutting down.
    os._exit(status)
