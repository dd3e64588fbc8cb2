"""Packages that a change moves to another version, and whether some code imports one.

A probe has the base's packages. Code that was written for a package's new version can fail on the old one alone.
"""

import json
import posixpath
import re
from collections.abc import Collection, Iterator

from sandbox.locks.lock import Lock
from sandbox.locks.requirements import read_requirements
from sandbox.locks.text import Files, LockError, read_text

_REQUIREMENT = re.compile(r"([\w.-]+)\s*(?:\[[^]]*])?([^;]*?)(?:;|\s--hash|$)")
_TOML_PACKAGE = re.compile(r'(?m)^name = "([^"\n]+)"\nversion = "([^"\n]+)"')
# `name@1.0.0:`, or in older formats `/name@1.0.0:` and `/name/1.0.0:`, each perhaps with its peers behind.
_PNPM_PACKAGE = re.compile(r"(?m)^  '?/?((?:@[\w.-]+/)?[\w.-]+)[@/](\d[^\s:('_]*)")
_IMPORTS = {
    "python": re.compile(r"\bfrom[ \t]+(\w+)[\w.]*[ \t]+import\b|\bimport[ \t]+(\w+)"),
    "javascript": re.compile(r"""\b(?:from|import|require)[\s(]{0,40}['"`]((?:@[\w.-]+/)?[\w.-]+)"""),
}


def upgraded(lock: Lock, base: Files, head: Files) -> frozenset[str]:
    """Also downgraded. A package that only one side has is not among them."""
    try:
        before, after = set(_pins(lock, base)), set(_pins(lock, head))
    except (LockError, ValueError, AttributeError, RecursionError):
        return frozenset()  # Nothing could be installed from it, so no code was written for it.
    return frozenset({name for name, _ in before - after} & {name for name, _ in after - before})


def first_imported(packages: Collection[str], language: str, code: str) -> str | None:
    for found in _IMPORTS[language].finditer(code):
        name = found[found.lastindex or 0].lower()
        for package in sorted(packages):
            # A lock file does not say that `pyyaml` is `yaml`, or `python-dateutil` is `dateutil`.
            modules = (package.replace("-", "_"), package.removeprefix("py"), *package.split("-"))
            if name == package or (language == "python" and name in modules):
                return package
    return None


def _pins(lock: Lock, files: Files) -> Iterator[tuple[str, str]]:
    if lock.kind == "requirements.txt":
        listed = read_requirements(files, lock.path)
        for pin in filter(None, map(_REQUIREMENT.match, (*listed.wanted, *listed.constraints))):
            yield re.sub(r"[._]", "-", pin[1].lower()), "".join(pin[2].split())
        return
    text = read_text(files, lock.path) or ""
    if lock.language == "python":
        yield from _TOML_PACKAGE.findall(text)
    elif lock.kind == "pnpm-lock.yaml":
        yield from _PNPM_PACKAGE.findall(text)
    else:
        document = json.loads(text)
        for place, package in (document.get("packages") or document.get("dependencies") or {}).items():
            yield posixpath.normpath(place.rpartition("node_modules/")[2]), str(package.get("version"))
