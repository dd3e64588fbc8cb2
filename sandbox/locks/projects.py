"""What a Python project of the repository says of itself, read without running its build."""

import configparser
import re
import tomllib
from dataclasses import dataclass
from typing import Any

from sandbox.locks.text import Files, read_text, within

_NAME = re.compile(r"[A-Za-z0-9][\w.-]*", re.ASCII)
_NAME_IN_SETUP = re.compile(r"""\bname\s*=\s*["']([^"'\n]+)["']""")


@dataclass(frozen=True)
class Project:
    folder: str
    name: str | None


def read_project(files: Files, folder: str) -> Project:
    manifest = read_manifest(files, folder)
    call = (read_text(files, within(folder, "setup.py")) or "").rpartition("setup(")[2]
    names = (
        table(manifest, "project").get("name"),
        table(manifest, "tool", "poetry").get("name"),
        _setup_cfg(read_text(files, within(folder, "setup.cfg")) or "").get("name"),
        *_NAME_IN_SETUP.findall(call),
    )
    return Project(folder, next((name for name in names if isinstance(name, str) and _NAME.fullmatch(name)), None))


def read_manifest(files: Files, folder: str) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(files, within(folder, "pyproject.toml")) or "")
    except (tomllib.TOMLDecodeError, RecursionError):
        return {}


def table(document: object, *keys: str) -> dict[str, Any]:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document if isinstance(document, dict) else {}


def canonical(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def _setup_cfg(text: str) -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(text)
        return dict(parser.items("metadata"))
    except configparser.Error:
        return {}
