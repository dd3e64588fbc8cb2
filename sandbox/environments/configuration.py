"""The user's own settings for pip, uv, npm and Go, from where those programs keep them. A repository has no say."""

import configparser
import os
import re
import shutil
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any


def pip_settings() -> dict[str, str]:
    """Named as in `pip.conf`."""
    folders = (Path("/etc/xdg/pip"), Path("/etc"), _home(".pip"), _user_folder() / "pip")
    parser = configparser.RawConfigParser(strict=False)
    for file in (*(folder / "pip.conf" for folder in folders), Path(os.environ.get("PIP_CONFIG_FILE", os.devnull))):
        with suppress(configparser.Error):
            parser.read_string(_text(file))
    rows = [row for section in ("global", "install") if parser.has_section(section) for row in parser.items(section)]
    return {key.lower().replace("_", "-"): value for key, value in (*rows, *_variables("PIP_"))}


def uv_indexes() -> tuple[str | None, list[str]]:
    """The default index and the further ones, each as `URL` or `NAME=URL`."""
    stated: dict[str, Any] = {}
    for file in ("/etc/uv/uv.toml", _user_folder() / "uv/uv.toml", os.environ.get("UV_CONFIG_FILE", os.devnull)):
        with suppress(tomllib.TOMLDecodeError):
            stated |= tomllib.loads(_text(Path(file)))
    default, further = stated.get("index-url"), list(stated.get("extra-index-url", ()))
    for index in stated.get("index", ()):
        if isinstance(index, dict) and not index.get("explicit"):
            spelled = f"{index.get('name', '')}={index.get('url')}"
            if index.get("default"):
                default = spelled
            else:
                further.append(spelled)
    given = dict(_variables("UV_"))
    further = [*given.get("INDEX", "").split(), *given.get("EXTRA_INDEX_URL", "").split(), *further]
    return given.get("DEFAULT_INDEX") or given.get("INDEX_URL") or default, further


def npm_settings() -> dict[str, str]:
    """Named as in `.npmrc`, with variables filled in."""
    given = {key.lower().replace("_", "-"): value for key, value in _variables("NPM_CONFIG_")}
    prefix = Path(shutil.which("node") or "/usr/bin/node").resolve().parent.parent
    files = ("/etc/npmrc", given.get("globalconfig", prefix / "etc/npmrc"), given.get("userconfig", _home(".npmrc")))
    stated = {}
    for row in (row for file in files for row in _text(Path(file)).splitlines()):
        key, _, value = re.sub(r"\$\{(\w+)\??}", lambda name: os.environ.get(name[1], ""), row).partition("=")
        stated[key.strip()] = value.strip().strip("\"'")
    return stated | given


def go_settings() -> dict[str, str]:
    """As `go env -w` writes them, under the variables."""
    rows = _text(Path(os.environ.get("GOENV") or _user_folder() / "go/env")).splitlines()
    return dict(row.partition("=")[::2] for row in rows) | {f"GO{key}": value for key, value in _variables("GO")}


def _variables(prefix: str) -> Iterator[tuple[str, str]]:
    return (
        (key[len(prefix) :], value) for key, value in os.environ.items() if value and key.upper().startswith(prefix)
    )


def _home(name: str) -> Path:
    return Path(os.environ.get("HOME", "/"), name)


def _user_folder() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or _home(".config"))


def _text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8-sig", errors="replace")
    except OSError:
        return ""
