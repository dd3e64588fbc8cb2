"""poetry.lock as requirements. Poetry itself would load the repository's plugins and build its path dependencies."""

import re
from collections.abc import Iterator
from typing import Any

from sandbox.images.plan import Plan
from sandbox.locks.projects import canonical, read_manifest, read_project, table
from sandbox.locks.text import Files, within

# Markers that must all hold. A package is wanted if one of its ways does.
Way = frozenset[str]
Package = dict[str, Any]

_EXTRA = re.compile(r"""\bextra\s*(==|!=)\s*["'][^"']*["']""")
_BOUND = re.compile(r"(\^|~=?|[<>=!]=|[<>])?\s*(\d[\d.]*\*?)")


def plan_poetry(lock: dict[str, Any], files: Files, folder: str, running: tuple[int, ...]) -> Plan:
    packages: list[Package] = lock["package"]
    if all("groups" in package for package in packages):
        marked = [(package, _stated_ways(package)) for package in packages]
    else:
        ways = _traced_ways(packages, read_manifest(files, folder))
        # They are sorted by version. Of several, the last that suits this Python stays.
        suited = sorted(packages, key=lambda package: _floor(package.get("python-versions", "")) <= running)
        marked = [(package, ways[name]) for name, package in {canonical(p["name"]): p for p in suited}.items()]
    wanted, projects = [], []
    for package, its_ways in marked:
        source = table(package, "source")
        if source.get("type") == "directory":
            projects.append(read_project(files, within(folder, source["url"])))
        elif source.get("type") != "file":
            wanted.append(_requirement(package, its_ways, table(lock, "metadata", "files")))
    return Plan(wanted, projects, ",".join(map("".join, _bounds(table(lock, "metadata").get("python-versions", "")))))


def _requirement(package: Package, ways: set[Way], old_files: dict[str, Any]) -> str:
    name, source = package["name"], table(package, "source")
    row = f"{name}=={package['version']}"
    if source.get("type") == "git":
        row = f"{name} @ git+{source['url']}@{source['resolved_reference']}"
        row += f"#subdirectory={source['subdirectory']}" if "subdirectory" in source else ""
    elif source.get("type") == "url":
        row = f"{name} @ {source['url']}"
    if ways and all(ways):
        marker = " or ".join(sorted(" and ".join(f"({part})" for part in sorted(way)) for way in ways))
        # Every extra is installed.
        row += " ; " + _EXTRA.sub(lambda extra: f"os_name {'!=' if extra[1] == '==' else '=='} ''", marker)
    hashes = (file["hash"] for file in package.get("files") or old_files.get(name, ()))
    row += "".join(f" --hash={digest}" for digest in hashes if digest.startswith("sha256:"))
    if not (row[0].isalnum() and row.isprintable()):
        raise ValueError("a package would read as an option")
    return row


def _stated_ways(package: Package) -> set[Way]:
    markers = package.get("markers")
    by_group = (markers.get(group) if isinstance(markers, dict) else markers for group in package["groups"])
    return {Way([marker] if marker else []) for marker in by_group}


def _traced_ways(packages: list[Package], manifest: dict[str, Any]) -> dict[str, set[Way]]:
    """Before Poetry 2, a marker stood only where one package asks for another."""
    own = table(manifest, "tool", "poetry")
    groups = (table(group, "dependencies") for group in table(own, "group").values())
    asks = {canonical(package["name"]): list(_asks(table(package, "dependencies"))) for package in packages}
    ways: dict[str, set[Way]] = {name: set() for name in asks}
    pending = [
        ask for part in (table(own, "dependencies"), table(own, "dev-dependencies"), *groups) for ask in _asks(part)
    ]
    while pending:
        name, way = pending.pop()
        if name in ways and not any(known <= way for known in ways[name]):
            ways[name].add(way)
            pending += [(asked, way | further) for asked, further in asks[name]]
    return ways


def _asks(dependencies: dict[str, Any]) -> Iterator[tuple[str, Way]]:
    for name, stated in dependencies.items():
        for ask in map(table, stated if isinstance(stated, list) else [stated]):
            markers = [f"python_full_version {sign} '{version}'" for sign, version in _bounds(ask.get("python", ""))]
            markers += [f"sys_platform == '{ask['platform']}'"] if "platform" in ask else []
            yield canonical(name), Way([*markers, ask["markers"]] if "markers" in ask else markers)


def _bounds(versions: str) -> list[tuple[str, str]]:
    """Poetry's range of Python versions in the standard spelling, which has no alternatives."""
    bounds = []
    for sign, version in _BOUND.findall(versions) if "|" not in versions else ():
        if sign in ("", "~") and version.count(".") < 2 and "*" not in version:
            bounds.append(("==", f"{version}.*"))
        else:
            bounds.append(({"^": ">=", "~": "~=", "": "=="}.get(sign, sign), version))
    return bounds


def _floor(versions: str) -> tuple[int, ...]:
    floors = (version for sign, version in _bounds(versions) if sign in (">=", ">", "~="))
    return tuple(map(int, re.findall(r"\d+", next(floors, ""))))
