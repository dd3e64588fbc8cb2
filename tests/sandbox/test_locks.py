"""Which lock file serves, what its image is called, and how much of a repository's settings an installer sees."""

import json
import tomllib

import pytest

from sandbox.images.manifests import staged
from sandbox.images.poetry import plan_poetry
from sandbox.locks.lock import Lock, nearest, survey
from sandbox.locks.requirements import read_requirements
from sandbox.locks.text import LockError
from tests.sandbox.proofs import Files


class Repository(Files):
    def paths(self):
        return self.contents.keys()


def image(files, language="python"):
    return nearest(Repository(files), ".", language).image(Repository(files))


def test_a_file_takes_the_nearest_lock_file_of_its_language():
    files = Repository(dict.fromkeys(["requirements.txt", "uv.lock", "web/pnpm-lock.yaml", "api/poetry.lock"], ""))
    assert nearest(files, "web/src", "python").path == "uv.lock"
    assert nearest(files, "api/v1", "python").path == "api/poetry.lock"
    assert nearest(files, "web/src", "typescript") == Lock("javascript", "web/pnpm-lock.yaml")
    assert nearest(files, "api", "javascript") is None


def test_fixtures_examples_and_nested_projects_are_not_built_unasked():
    main, others = ["admin", "apps/web"], [".github/actions/x", "apps/web/e", "examples/a", "src/__fixtures__/b"]
    files = Repository({f"{folder}/package-lock.json": "" for folder in main + others})
    assert [[lock.folder for lock in locks] for locks in survey(files, "javascript")] == [main, others]


def test_an_images_name_changes_with_the_packages_and_with_nothing_else():
    files = {"requirements.txt": "-r deps/a.txt\n", "deps/a.txt": "six==1.16.0\n", "pyproject.toml": "[project]\n"}
    for same in (
        {"deps/a.txt": "\ufeff# why\r\nsix==1.16.0\r\n"},
        {"deps/a.txt": "six==1.16.0\r\n".encode("utf-16")},
        {"pyproject.toml": '[project]\nversion = "2"\n', "app.py": ""},
    ):
        assert image(files | same) == image(files)
    for other in (
        {"deps/a.txt": "six==1.17.0\n"},
        {"requirements-dev.txt": "pytest\n"},
        {"pyproject.toml": '[project]\nname = "six"\n'},
    ):
        assert image(files | other) != image(files)
    node = {"package-lock.json": "{\n}"}
    assert image({"package-lock.json": "\ufeff{\r\n}", ".npmrc": "fund=false"}, "javascript") == image(
        node, "typescript"
    )
    assert image(node | {".npmrc": "legacy-peer-deps=true"}, "javascript") != image(node, "javascript")


def test_requirements_keep_their_hashes_and_markers_and_lose_what_would_steer_the_installer():
    left_out = ["--index-url http://127.0.0.1/simple", "--no-binary :all:", "a @ http://127.0.0.1/${TOKEN}", "./b.whl"]
    rows = ["-rbase.txt", "--constraint=../pins.txt", "-e .[test]", "lib @ file:../lib", "../../outside", *left_out]
    files = {
        "api/requirements.txt": "\n".join(rows),
        "api/base.txt": "-r requirements.txt\n# C:\\\nsix==1.16.0 ; os_name == 'posix' \\\n  --hash=sha256:ab  # via x",
        "api/pyproject.toml": '[project]\ndependencies = ["idna"]\noptional-dependencies = {test = ["c"], x = ["d"]}',
        "pins.txt": "idna<4",
    }
    found = read_requirements(Repository(files), "api/requirements.txt")
    assert found.wanted == ["six==1.16.0 ; os_name == 'posix' --hash=sha256:ab", "idna", "c"]
    assert (found.constraints, found.local, found.ignored) == (["idna<4"], ["api", "lib"], ["../../outside", *left_out])


@pytest.mark.parametrize("include", ["absent.txt", "../up.txt", "/etc/hostname", "http://127.0.0.1/r.txt"])
def test_an_include_must_be_a_file_of_the_repository(include):
    with pytest.raises(LockError, match="not a file of the repository"):
        image({"requirements.txt": f"-r {include}", "../up.txt": "", "/etc/hostname": ""})


def test_a_lock_file_of_poetry_1_gets_the_markers_of_the_way_to_each_package():
    manifest = """
        [tool.poetry.dependencies]
        python = "^3.9"
        App = [{version = "1", python = "<3.10"}, {version = "*"}]
        mac = {version = "*", platform = "darwin"}
        lib = {path = "lib"}
    """
    lock = """
        metadata = {python-versions = "^3.9"}
        package = [
            {name = "app", version = "1", dependencies = {tint = {version = "*", markers = "os_name == 'nt'"}}},
            {name = "app", version = "2", python-versions = ">=3.10", files = [{hash = "sha256:ab"}]},
            {name = "app", version = "3", python-versions = ">=3.12", dependencies = {tint = {python = "~3.12"}}},
            {name = "lib", version = "1", source = {type = "directory", url = "lib"}},
            {name = "mac", version = "1", dependencies = {objc = "*"}},
            {name = "objc", version = "1", dependencies = {mac = "*"}},
        ]
    """
    plan = plan_poetry(tomllib.loads(lock), Repository({"pyproject.toml": manifest}), ".", (3, 11, 2))
    darwin = "(sys_platform == 'darwin')"
    assert sorted(plan.wanted) == ["app==2 --hash=sha256:ab", f"mac==1 ; {darwin}", f"objc==1 ; {darwin}"]
    assert ([project.folder for project in plan.projects], plan.python) == (["lib"], ">=3.9")


def test_npm_and_pnpm_see_only_the_settings_that_shape_node_modules():
    manifest = {"scripts": {"prepare": "x"}, "packageManager": "x", "pnpm": {"overrides": {}, "configDependencies": {}}}
    files = {
        "package.json": json.dumps(manifest),
        ".npmrc": "registry=http://127.0.0.1\ngit=./x\nnode-options=-r ./x\nshamefully-hoist=true\n",
        "pnpm-workspace.yaml": "pnpmfile: x.cjs\npackages:\n- a/*\n# why\n  - b\nregistries:\n  default: x\n",
        ".pnpmfile.cjs": "",
        "index.js": "",
        "fixtures/broken/package.json": "{",
    }
    seen = staged(Repository(files), Lock("javascript", "pnpm-lock.yaml"), "locked")
    assert json.loads(seen.pop("package.json")) == {"pnpm": {"overrides": {}}, "prooftier:folder": "."}
    assert seen == {
        "pnpm-lock.yaml": b"locked",
        ".npmrc": b"shamefully-hoist=true\n",
        "pnpm-workspace.yaml": b"packages:\n- a/*\n  - b\n",
    }
