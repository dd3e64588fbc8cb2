"""The repository's settings for npm and pnpm that shape `node_modules`. Any other could run code or redirect a tool."""

import re

from sandbox.locks.text import Files, read_text, within

_SHAPING = (
    *("autoInstallPeers", "dedupePeers", "dedupePeerDependents", "excludeLinksFromLockfile", "hoist", "hoistPattern"),
    *("injectWorkspacePackages", "legacyPeerDeps", "linkWorkspacePackages", "nodeLinker", "peersSuffixMaxLength"),
    *("publicHoistPattern", "shamefullyHoist"),
)
# pnpm compares these with its lock file, and stops if they differ.
_LOCKED = (
    *("packages", "catalog", "catalogs", "overrides", "packageExtensions", "patchedDependencies"),
    *("ignoredOptionalDependencies", "allowUnusedPatches", "neverBuiltDependencies"),
)
PNPM_SETTINGS = frozenset((*_SHAPING, *_LOCKED))

_NPMRC_KEYS = frozenset(re.sub("[A-Z]", r"-\g<0>", name).lower() for name in _SHAPING)


def npmrc(files: Files, folder: str) -> str:
    rows = (read_text(files, within(folder, ".npmrc")) or "").splitlines()
    kept = (row for row in rows if row.partition("=")[0].strip().removesuffix("[]") in _NPMRC_KEYS and "${" not in row)
    return "".join(f"{row}\n" for row in kept)


def pnpm_workspace(files: Files, folder: str) -> str:
    """A top-level key starts in the first column and owns the lines up to the next, so no YAML parser is needed."""
    kept, keeping = [], False
    for row in (read_text(files, within(folder, "pnpm-workspace.yaml")) or "").splitlines():
        if not row.strip() or row.lstrip().startswith("#") or "${" in row:
            continue
        if not row.startswith((" ", "- ", "]", "}")):
            keeping = row.partition(":")[0].strip("\"' ") in PNPM_SETTINGS
        if keeping:
            kept.append(f"{row}\n")
    return "".join(kept)
