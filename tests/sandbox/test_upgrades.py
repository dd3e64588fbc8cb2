"""A change that upgrades a package is not judged on the old version."""

import json

import pytest

from sandbox.environment import Environment
from sandbox.locks.lock import Lock
from sandbox.locks.upgrades import first_imported, upgraded
from sandbox.probe import Probe, Raises, Script
from sandbox.proof import Place, reproduce
from tests.sandbox.proofs import Files


def toml(pins):
    return "".join(f'[[package]]\r\nname = "{name}"\r\nversion = "{version}"\r\n\r\n' for name, version in pins.items())


def npm(pins):
    return json.dumps({"packages": {f"web/node_modules/{name}": {"version": pin} for name, pin in pins.items()}})


def rows(row):
    return lambda pins: "".join(row.format(*pin) for pin in pins.items())


@pytest.mark.parametrize(
    ("language", "name", "written", "moved"),
    [
        ("python", "requirements.txt", rows("{}[x]=={} ; os_name == 'posix' \\\n  --hash=sha256:00\n"), "a-b"),
        ("python", "uv.lock", toml, "a-b"),
        ("javascript", "package-lock.json", npm, "@a/b"),
        ("javascript", "pnpm-lock.yaml", rows("  '{}@{}(peer@1.0.0)':\n    dev: true\n"), "@a/b"),
        ("javascript", "pnpm-lock.yaml", rows("  /{}/{}_peer@1.0.0:\n    dev: true\n"), "@a/b"),
    ],
)
def test_only_a_package_whose_version_moved_is_upgraded(language, name, written, moved):
    base = Files({name: written({moved: "1.0.0", "kept": "1.0.0", "gone": "1.0.0"})})
    head = Files({name: written({moved: "2.0.0", "kept": "1.0.0", "new": "1.0.0"})})
    assert upgraded(Lock(language, name), base, head) == {moved}


@pytest.mark.parametrize(
    ("language", "code", "package"),
    [
        ("python", "import os\nfrom dateutil.tz import UTC", "python-dateutil"),
        ("python", "def f():\n    import yaml as y", "pyyaml"),
        ("python", "from os import zod\nyaml = 1", None),
        ("javascript", "import { z } from 'zod/v4';", "zod"),
        ("javascript", 'const b = require(\n"@a/b");', "@a/b"),
        ("javascript", "import a from './zod'; import b from 'zod-form'; import c from 'yaml'", None),
    ],
)
def test_an_import_is_traced_to_its_package(language, code, package):
    assert first_imported({"python-dateutil", "pyyaml", "zod", "@a/b"}, language, code) == package


@pytest.mark.parametrize(("moved", "code"), [("json", "package_outdated"), ("other", "reproduced")])
def test_code_that_imports_an_upgraded_package_is_not_probed_in_the_bases_image(on_docker, moved, code):
    environment = Environment(built="prooftier-sandbox-python", outdated=frozenset({moved}), remedy_if_outdated="mend")
    tree = Files({"lib.py": "import json\ndef f():\n    return json.new_function()\n"})
    probe = Probe(Script("import lib\nlib.f()"), Raises("AttributeError"))
    assert reproduce(on_docker, tree, Place("lib.py", 3), probe, environment).code == code
