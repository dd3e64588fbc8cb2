"""What a Python project of the repository says of itself, read without running its build."""

import configparser
import re
import tomllib
from dataclasses import dataclass
from typing import Any

from sandbox.locks.text import Files, read_text, within

# For a version that the build computes.
UNKNOWN_VERSION = "0.0.0"
_NAME = re.compile(r"[A-Za-z0-9][\w.-]*", re.ASCII)
_VERSION = re.compile(r"\d[\w.!+-]*", re.ASCII)
_SETUP_ARGUMENT = re.compile(r"""\b(name|version)\s*=\s*["']([^"'\n]+)["']""")


@dataclass(frozen=True)
class Project:
    folder: str
    name: str | None
    version: str


def read_project(files: Files, folder: str) -> Project:
    manifest = read_manifest(files, folder)
    script = (read_text(files, within(folder, "setup.py")) or "").rpartition("setup(")[2]
    stated = (
        dict(reversed(_SETUP_ARGUMENT.findall(script)))
        | _setup_cfg(read_text(files, within(folder, "setup.cfg")) or "")
        | table(manifest, "tool", "poetry")
        | table(manifest, "project")
    )
    name, version = str(stated.get("name", "")), str(stated.get("version", ""))
    return Project(
        folder, name if _NAME.fullmatch(name) else None, version if _VERSION.fullmatch(version) else UNKNOWN_VERSION
    )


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
