"""Images built from JavaScript lock files, by the real npm and pnpm."""

import json
import secrets

import pytest

from tests.repository import write
from tests.worker.projects import failure, proof, tool
from tests.worker.shop import environment

SHOP = "packages/shop/index.ts"
# The shop fails only if it finds its own version of `ms`, and the review's `rates` with a package of its own.
WORKSPACE = {
    SHOP: """import { rates } from "@acme/rates";
export function first(): string {
  return rates[require("ms/package.json").version].name;
}
""",
    "packages/rates/index.js": 'exports.rates = { "2.1.3": require("is-number") };\n',
}
FIRST = {"script": 'import { first } from "./packages/shop/index";\nfirst();', "expect": {"raises": "TypeError"}}


def manifests(root, member):
    documents = {
        "package.json": {"name": "acme", "scripts": {"preinstall": "exit 1"}, **root},
        "packages/shop/package.json": {"name": "shop", "dependencies": {"@acme/rates": member, "ms": "2.0.0"}},
        "packages/rates/package.json": {"name": "@acme/rates", "version": "1.0.0", "dependencies": {"is-number": "7"}},
    }
    return {path: json.dumps(document) for path, document in documents.items()}


def test_an_npm_workspace_gets_its_packages_and_the_reviews_own_members(repo, build):
    write(repo, WORKSPACE | manifests({"workspaces": ["packages/*"], "devDependencies": {"ms": "2.1.3"}}, "*"))
    tool(repo, "npm", "install", "--package-lock-only", "--ignore-scripts")
    write(repo, {".npmrc": "registry=http://127.0.0.1:9/\n"})
    assert f"`prooftier images build javascript --repo {repo}`" in proof(repo, SHOP, 3, FIRST)["reason"]
    assert (done := build(repo)).returncode == 0, done.stderr
    assert proof(repo, SHOP, 3, FIRST)["outcome"] == "reproduced"
    write(repo, {"packages/rates/index.js": 'exports.rates = { "2.0.0": require("is-number") };\n'})
    assert proof(repo, SHOP, 3, FIRST)["outcome"] == "not_reproduced"


@pytest.mark.slow
def test_a_pnpm_workspace_in_a_folder_is_built_without_its_pnpmfile(repo, build):
    root = {"devDependencies": {"ms": "2.1.3"}}
    settings = {"pnpm-workspace.yaml": "packages:\n  - packages/*\n", ".pnpmfile.cjs": "exports.hooks = {};"}
    write(repo / "web", WORKSPACE | manifests(root, "file:../rates") | settings)
    tool(repo / "web", "npm", "exec", "--yes", "--", "pnpm@10.34.10", "install", "--lockfile-only", "--ignore-scripts")
    write(repo / "web", {".pnpmfile.cjs": "process.exit(1);"})
    assert (done := build(repo)).returncode == 0, done.stderr
    assert proof(repo, f"web/{SHOP}", 3, FIRST | {"workdir": "web"})["outcome"] == "reproduced"


@pytest.mark.slow
def test_a_packages_install_script_runs_only_when_allowed_and_may_leave_no_token(repo, build, tmp_path):
    script = {"postinstall": "echo 'exports.rates = null' > index.js; cat $NPM_CONFIG_USERCONFIG > settings.log"}
    manifest = json.dumps({"name": "made", "version": "1.0.0", "scripts": script})
    write(tmp_path / "made", {"package.json": manifest, "index.js": "exports.rates = []"})
    tool(repo, "npm", "pack", tmp_path / "made")
    code = 'const made = require("made");\nexports.count = () => made.rates.length;\n'
    write(repo, {"package.json": json.dumps({"dependencies": {"made": "file:made-1.0.0.tgz"}}), "lib.js": code})
    tool(repo, "npm", "install", "--package-lock-only", "--ignore-scripts")
    probe = {"script": 'require("./lib").count();', "expect": {"raises": "TypeError"}}
    assert "`--allow-scripts` runs them" in build(repo).stderr
    assert proof(repo, "lib.js", 2, probe)["outcome"] == "not_reproduced"
    write(tmp_path, {"npmrc": f"//127.0.0.1/:_authToken={secrets.token_hex()}"})
    with_token = environment(NPM_CONFIG_USERCONFIG=tmp_path / "npmrc")
    assert "made/settings.log" in failure(build(repo, "--allow-scripts", env=with_token))
    write(tmp_path, {"npmrc": ""})
    assert build(repo, "--allow-scripts", env=with_token).returncode == 0
    assert proof(repo, "lib.js", 2, probe)["outcome"] == "reproduced"


def test_a_project_for_another_node_is_told_which_base_to_name(repo, build):
    write(repo, {"package.json": '{"engines": {"node": ">=99"}}', "package-lock.json": "{}"})
    assert "`--base node:100-slim`" in failure(build(repo))
