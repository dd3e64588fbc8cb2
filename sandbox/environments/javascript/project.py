"""A JavaScript project, as its package manager sees it: manifests cut down to their dependencies, and no source."""

import json
import posixpath
import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from sandbox.environments.files import Files, first_in, folder_of, is_member, read_text, table, texts, upwards, within
from sandbox.environments.project import Project
from sandbox.environments.versions import read_versions
from sandbox.fault import Fault, brief

# Each one's package manager. Of several in one folder, the first serves unless `packageManager` names another's.
LOCKS = {
    "pnpm-lock.yaml": "pnpm",
    "bun.lock": "bun",
    "bun.lockb": "bun",
    "yarn.lock": "yarn",
    "npm-shrinkwrap.json": "npm",
    "package-lock.json": "npm",
}
DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies")
_FIELDS = (
    *DEPENDENCIES,
    *("name", "version", "private", "workspaces", "overrides", "resolutions", "peerDependencies"),
    *("peerDependenciesMeta", "patchedDependencies", "catalog", "catalogs", "installConfig"),
)
# The repository's settings that shape `node_modules`. Any other could run code or redirect a tool.
_SHAPING = (
    *("autoInstallPeers", "dedupePeers", "dedupePeerDependents", "excludeLinksFromLockfile", "hoist", "hoistPattern"),
    *("injectWorkspacePackages", "legacyPeerDeps", "linkWorkspacePackages", "nodeLinker", "peersSuffixMaxLength"),
    *("publicHoistPattern", "shamefullyHoist"),
)
_NPMRC = frozenset(re.sub("[A-Z]", r"-\g<0>", name).lower() for name in _SHAPING)
# pnpm compares the others with its lock file.
_PNPM = frozenset(
    {*_SHAPING, "packages", "catalog", "catalogs", "overrides", "packageExtensions", "patchedDependencies"}
    | {"ignoredOptionalDependencies", "allowUnusedPatches", "neverBuiltDependencies"}
)
_YARN = frozenset({"catalog", "catalogs", "packageExtensions", "nmHoistingLimits", "compressionLevel"})
_OF_THE_REPOSITORY = re.compile(r'"(file|link|portal|workspace):|"\.\.?/')
_MOST_VALUES = 100_000
_ATTACHED = (".patch", ".diff", ".tgz", ".tar.gz")


@dataclass(frozen=True)
class NodeProject(Project):
    manager: str = "npm"
    # Its major version, if the project names one.
    major: int | None = None
    # By their folders.
    manifests: dict[str, dict[str, Any]] = field(default_factory=dict)
    # The lock file, settings, patches and archives, by their paths.
    others: dict[str, bytes] = field(default_factory=dict)

    def declared(self) -> dict[str, str]:
        listed = (table(each, kind) for each in self.manifests.values() for kind in DEPENDENCIES[:2])
        return {name: str(spec) for each in listed for name, spec in each.items()}


def find(files: Files, folder: str) -> NodeProject:
    manifests = {above: found for above in upwards(folder) if (found := _read(files, above, strict=True)) is not None}
    ranges = [(within(above, "package.json"), table(each, "engines").get("node")) for above, each in manifests.items()]
    root = _root(files, folder, manifests)
    # A fixture's or an example's range does not bind the projects above it, nor theirs the fixture.
    versions = read_versions(
        files, "javascript", folder, (each for each in ranges if root is None or root in upwards(each[0]))
    )
    if root is None:
        return NodeProject(versions, files)
    top = manifests.get(root, {})
    named = re.match(r"(npm|pnpm|yarn|bun)@(\d+)", str(top.get("packageManager")))
    lock = first_in(files, root, sorted(LOCKS, key=lambda name: not named or LOCKS[name] != named[1]))
    workspace = _settings(files, within(root, "pnpm-workspace.yaml"), _PNPM)
    manager = LOCKS[posixpath.basename(lock)] if lock else named[1] if named else "pnpm" if workspace else "npm"
    others = {
        within(root, ".npmrc"): _npmrc(files, root),
        within(root, "pnpm-workspace.yaml"): workspace,
        within(root, ".yarnrc.yml"): _settings(files, within(root, ".yarnrc.yml"), _YARN),
        **({lock: read_text(files, lock) or ""} if lock and not lock.endswith("b") else {}),
    }
    staged = {path: text.encode() for path, text in others.items() if text}
    staged |= {lock: files.read(lock) or b""} if lock and lock.endswith("b") else {}
    cut = {root: _cut_down(top)}
    mentions = json.dumps(cut) + "".join(others.values())
    if workspace or "workspaces" in top or _OF_THE_REPOSITORY.search(json.dumps(cut)) or "patch" in mentions:
        _add_rest(files, root, _patterns(files, root, top), mentions, cut, staged)
    major = int(named[2]) if named and named[1] == manager else None
    return NodeProject(versions, files, root, lock or within(root, "package.json"), manager, major, cut, staged)


def _root(files: Files, folder: str, manifests: dict[str, dict[str, Any]]) -> str | None:
    """The nearest folder with a lock file or dependencies, or the root of the workspace that it is a member of."""
    for above in upwards(folder):
        manifest = manifests.get(above)
        is_locked = manifest is not None and first_in(files, above, LOCKS)
        for root in upwards(above)[1:] if manifest is not None and not is_locked else ():
            if is_member(above, root, _patterns(files, root, manifests.get(root, {}))):
                return root
        if is_locked or any(table(manifest, name) for name in (*DEPENDENCIES, "peerDependencies")):
            return above
    return None


def _patterns(files: Files, root: str, manifest: dict[str, Any]) -> list[str]:
    listed = texts(manifest.get("workspaces")) or texts(table(manifest, "workspaces").get("packages"))
    in_pnpm = json.loads(_settings(files, within(root, "pnpm-workspace.yaml"), _PNPM) or "{}").get("packages")
    return [*listed, *texts(in_pnpm)]


def _add_rest(
    files: Files,
    root: str,
    patterns: list[str],
    mentions: str,
    cut: dict[str, dict[str, Any]],
    staged: dict[str, bytes],
) -> None:
    """The workspace's members, the folders that these depend on, and the patches and archives that they name."""
    paths = sorted(
        path for path in files.paths() if path.endswith(("package.json", *_ATTACHED)) and "node_modules/" not in path
    )
    pending = [root, *(folder_of(path) for path in paths if is_member(folder_of(path), root, patterns))]
    while pending:
        folder = pending.pop(0)
        if (manifest := cut.get(folder) or _read(files, folder, strict=False)) is not None:
            cut[folder] = _cut_down(manifest)
            linked = re.findall(r'"(?:file:|link:|portal:|(?=\.\.?/))([^"]+)"', text := json.dumps(cut[folder]))
            pending += [each for path in linked if (each := within(folder, path)) not in cut and each not in pending]
            mentions += text
    for path in paths:
        is_applied = '"patch-package"' in mentions and folder_of(path) == within(root, "patches")
        if path.endswith(_ATTACHED) and (is_applied or posixpath.basename(path) in mentions):
            staged[path] = files.read(path) or b""


def _read(files: Files, folder: str, *, strict: bool) -> dict[str, Any] | None:
    if (text := read_text(files, path := within(folder, "package.json"))) is None:
        return None
    try:
        return table(json.loads(text))
    except (ValueError, RecursionError) as error:
        if strict:
            raise Fault("bad_manifest", f"{brief(path)} is not JSON ({brief(error)}); mend it.") from None
        return None


def _cut_down(manifest: dict[str, Any]) -> dict[str, Any]:
    pnpm = {key: value for key, value in table(manifest, "pnpm").items() if key in _PNPM}
    kept = {name: manifest[name] for name in _FIELDS if name in manifest} | ({"pnpm": pnpm} if pnpm else {})
    # With `built`, a manifest has Yarn run a package's code although scripts are off.
    meta = {
        name: {key: value for key, value in table(each).items() if key != "built" or value is False}
        for name, each in table(manifest, "dependenciesMeta").items()
    }
    return kept | ({"dependenciesMeta": meta} if meta else {})


def _npmrc(files: Files, folder: str) -> str:
    rows = (read_text(files, within(folder, ".npmrc")) or "").splitlines()
    kept = (row for row in rows if row.partition("=")[0].strip().removesuffix("[]") in _NPMRC and "${" not in row)
    return "".join(f"{row}\n" for row in kept)


def _settings(files: Files, path: str, keys: frozenset[str]) -> str:
    """Those of a YAML file that have these keys, as JSON, which is YAML too. A variable could bring in a credential."""
    if not (text := read_text(files, path)):
        return ""
    try:
        document = _parse_yaml(text)
    except (ValueError, RecursionError) as error:
        raise Fault("bad_manifest", f"{brief(path)} is not YAML ({brief(error)}); mend it.") from None
    kept = json.dumps({key: value for key, value in table(document).items() if key in keys})
    return "" if kept == "{}" else kept.replace("${", "$ {")


@lru_cache(8)
def _parse_yaml(text: str) -> object:
    """Every value but a boolean is text: as a number, the version 1.10 would be 1.1."""
    import yaml

    size = 0

    def plain(node: yaml.Node) -> object:
        nonlocal size
        if (size := size + 1) > _MOST_VALUES:
            raise ValueError(f"its aliases make over {_MOST_VALUES:,} values")
        if isinstance(node, yaml.MappingNode):
            return {str(key.value): plain(value) for key, value in node.value}
        if isinstance(node, yaml.SequenceNode):
            return [plain(each) for each in node.value]
        return node.value.lower() == "true" if node.value.lower() in ("true", "false") else node.value

    try:
        return plain(root) if (root := yaml.compose(text, yaml.SafeLoader)) else {}
    except yaml.YAMLError as error:
        raise ValueError(error) from None
