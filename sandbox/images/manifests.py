"""What npm and pnpm get to see of a repository: its manifests cut down to their dependencies, and no source."""

import json
import posixpath
from typing import Any

from sandbox.fault import brief
from sandbox.locks.lock import Lock
from sandbox.locks.node_settings import PNPM_SETTINGS, npmrc, pnpm_workspace
from sandbox.locks.projects import table
from sandbox.locks.text import Files, LockError, folder_of, read_text, within

# `relink` tells a copy of a workspace member by this field, which holds its folder.
_MARK = "prooftier:folder"
_FIELDS = (
    *("name", "version", "private", "workspaces", "overrides", "resolutions"),
    *("dependencies", "devDependencies", "optionalDependencies", "peerDependencies"),
    *("dependenciesMeta", "peerDependenciesMeta"),
)


def own_manifest(files: Files, lock: Lock) -> dict[str, Any]:
    path = within(lock.folder, "package.json")
    if (manifest := _read(files, path)) is not None:
        return manifest
    if files.read(path) is None and pnpm_workspace(files, lock.folder):
        return {}
    raise LockError(f"{brief(path)} is missing or not a JSON object, and {lock.kind} needs it; mend it.")


def staged(files: Files, lock: Lock, locked: str) -> dict[str, bytes]:
    """By their paths in the repository. `locked` is the lock file's text."""
    texts = {lock.path: locked, within(lock.folder, ".npmrc"): npmrc(files, lock.folder)}
    if workspace := pnpm_workspace(files, lock.folder):
        texts[within(lock.folder, "pnpm-workspace.yaml")] = workspace
    attached = {}
    for path in files.paths():
        name = posixpath.basename(path)
        if "node_modules" in path.split("/"):
            continue
        if name == "package.json" and (manifest := _read(files, path)) is not None:
            texts[path] = json.dumps(_cut_down(manifest) | {_MARK: folder_of(path)})
        elif name.endswith((".patch", ".diff", ".tgz", ".tar.gz")) and (name in locked or name in workspace):
            attached[path] = files.read(path) or b""
    return {path: text.encode() for path, text in texts.items()} | attached


def _cut_down(manifest: dict[str, Any]) -> dict[str, Any]:
    kept = {field: manifest[field] for field in _FIELDS if field in manifest}
    return kept | {"pnpm": {key: value for key, value in table(manifest, "pnpm").items() if key in PNPM_SETTINGS}}


def _read(files: Files, path: str) -> dict[str, Any] | None:
    try:
        manifest = json.loads(read_text(files, path) or "")
    except (ValueError, RecursionError):
        return None
    return manifest if isinstance(manifest, dict) else None
