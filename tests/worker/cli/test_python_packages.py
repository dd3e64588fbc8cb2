"""Images built from Python lock files, by the real uv. Lock files name their index, so they are written here."""

import base64
import io
import re
import secrets
import shlex
import sys
import tarfile
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.repository import commit, write
from tests.worker.projects import failure, proof, tool
from tests.worker.shop import environment, prooftier, refusal

UV = (sys.executable, "-m", "uv")
PASSWORD = secrets.token_hex(8)
# A build backend with no dependencies, which packs its one module.
BACKEND = """
import zipfile

def build_wheel(folder, *_, **__):
    with zipfile.ZipFile(folder + "/unbuilt-1-py3-none-any.whl", "w") as wheel:
        wheel.writestr("unbuilt.py", "COUNT = 0")
        wheel.writestr("unbuilt-1.dist-info/METADATA", "Metadata-Version: 2.1\\nName: unbuilt\\nVersion: 1\\n")
        wheel.writestr("unbuilt-1.dist-info/WHEEL", "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n")
        wheel.writestr("unbuilt-1.dist-info/RECORD", "")
    return "unbuilt-1-py3-none-any.whl"
"""


def calling(module):
    return {"script": f"import {module}\n{module}.share(1)", "expect": {"raises": "ZeroDivisionError"}}


def dividing_by(count, *imports):
    return f"import {', '.join(imports)}\ndef share(total):\n    return total / {count}\n"


class Index(SimpleHTTPRequestHandler):
    def send_head(self):
        if self.headers["Authorization"] != "Basic " + base64.b64encode(f"me:{PASSWORD}".encode()).decode():
            return self.send_error(401)
        return super().send_head()

    def log_message(self, *_):
        pass


@pytest.fixture
def private_index(tmp_path):
    """Its address. It has a wheel that depends on the shop and would run code at start-up, and a source archive."""
    wheel, source = io.BytesIO(), io.BytesIO()
    with zipfile.ZipFile(wheel, "w") as files:
        files.writestr("plugin.py", "COUNT = 0")
        files.writestr("plugin.pth", "import os; os.access('/packages', os.W_OK) and os.mkdir('/packages/ran')")
        info = "plugin-1.dist-info"
        files.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: plugin\nVersion: 1\nRequires-Dist: Own_Shop\n")
        files.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        files.writestr(f"{info}/RECORD", "")
    system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    write(tmp_path / "unbuilt-1", {"backend.py": BACKEND, "pyproject.toml": system})
    with tarfile.open(fileobj=source, mode="w:gz") as tar:
        tar.add(tmp_path / "unbuilt-1", "unbuilt-1")
    served = {"plugin/plugin-1-py3-none-any.whl": wheel.getvalue(), "unbuilt/unbuilt-1.tar.gz": source.getvalue()}
    write(tmp_path / "index", served)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Index, directory=tmp_path / "index")) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://me:{PASSWORD}@127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_the_command_in_the_reason_mends_a_missing_import(repo, build):
    project = '[project]\nname = "{}"\nversion = "1.2"\nrequires-python = ">=3.9"\n'
    extras = '[project.optional-dependencies]\nold = ["idna==3.6"]\nnew = ["idna==3.7"]\n'
    workspace = '[tool.uv]\nworkspace.members = ["libs/*"]\nconflicts = [[{extra = "old"}, {extra = "new"}]]\n'
    files = {
        "api/pyproject.toml": project.format("api") + extras + workspace,
        "api/libs/counts/pyproject.toml": project.format("counts") + '[dependency-groups]\ntest = ["six"]\n',
        "api/libs/counts/src/counts.py": "COUNT = 0\n",
        "api/prices.py": dividing_by("counts.COUNT", "counts", "idna", "six"),
    }
    write(repo, files)
    tool(repo / "api", *UV, "lock")
    base = commit(repo, {})
    head = commit(repo, {"api/uv.lock": "not the base's"})
    arguments = (repo, "api/prices.py", 3, calling("prices"), "--base", base, "--head", head)
    before = proof(*arguments)
    assert before["code"] == "missing_import"
    flags = shlex.split(re.search("`prooftier images build (.*?)`", before["reason"])[1])
    first, second = build(repo, *flags), build(repo, *flags)
    assert (second.stdout, "up to date" in second.stderr) == (first.stdout, True), first.stderr
    assert proof(*arguments)["outcome"] == "reproduced"
    assert "use Docker" in proof(*arguments, "--sandbox", "bubblewrap")["reason"]


@pytest.mark.slow
def test_poetrys_lock_file_brings_groups_and_extras_and_heeds_markers(repo, build):
    manifest = """
        [project]
        name = "shop"
        version = "1"
        requires-python = ">=3.9"
        dependencies = ["pywin32; sys_platform == 'win32'"]
        optional-dependencies = {hosts = ["idna"]}
        [tool.poetry.group.dev.dependencies]
        six = "*"
    """
    write(repo, {"pyproject.toml": manifest, "prices.py": dividing_by(0, "idna", "six")})
    tool(repo, *UV, "tool", "run", "--python", sys.executable, "poetry@2.2.1", "lock")
    assert build(repo).returncode == 0
    assert proof(repo, "prices.py", 3, calling("prices"))["outcome"] == "reproduced"


def test_a_private_index_serves_and_leaves_no_password_and_runs_no_code(repo, build, engine, private_index):
    searching = f"os.system('! grep -rqs {PASSWORD[:-1]}[{PASSWORD[-1]}] /packages /work /settings /etc')"
    files = {
        "requirements.txt": "\ufeff--index-url http://127.0.0.1:9/\r\n-e .\r\nplugin==1\r\n",
        "setup.py": 'setup(name="own-shop")',
        "prices.py": dividing_by(f"(plugin.COUNT + os.path.exists('/packages/ran') + {searching})", "os", "plugin"),
    }
    write(repo, files)
    done = build(repo, env=environment(PIP_EXTRA_INDEX_URL=private_index))
    assert done.returncode == 0, done.stderr
    name = done.stdout.strip()
    assert PASSWORD not in repr((done.stderr, engine.history(name), engine.inspect_image(name)))
    assert proof(repo, "prices.py", 3, calling("prices"))["outcome"] == "reproduced"
    write(repo, {"prices.py": dividing_by(0, "absent")})
    assert "add the package to requirements.txt" in proof(repo, "prices.py", 3, calling("prices"))["reason"]


@pytest.mark.slow
def test_a_package_is_built_from_source_only_when_that_is_allowed(repo, build, private_index):
    write(repo, {"prices.py": dividing_by("unbuilt.COUNT", "unbuilt")})
    for wanted in (f"unbuilt @ {private_index}unbuilt/unbuilt-1.tar.gz", "unbuilt==1"):
        write(repo, {"requirements.txt": wanted})
        said = failure(build(repo, env=environment(UV_INDEX=private_index)))
        assert ("--allow-scripts" in said, PASSWORD in said) == (True, False), said
    assert build(repo, "--allow-scripts", env=environment(UV_INDEX=private_index)).returncode == 0
    assert proof(repo, "prices.py", 3, calling("prices"))["outcome"] == "reproduced"


@pytest.mark.slow
def test_a_project_for_another_python_is_told_which_base_to_name(repo, build):
    write(repo, {"requirements.txt": "six", "pyproject.toml": '[project]\nrequires-python = "~=3.40.0"'})
    assert "`--base python:3.40-slim`" in failure(build(repo))


@pytest.mark.slow
def test_bad_input_gets_one_sentence(repo, build, tmp_path):
    assert "No lock file" in refusal(build(repo))
    assert "no commit" in refusal(build(repo, "--rev", "absent"))
    assert "has no web" in refusal(build(repo, "--path", "web"))
    assert "not a CA bundle" in refusal(build(repo, "--ca-bundle", repo / "cart.py"))
    assert "--repo" in refusal(prooftier("images", "build", "--allow-scripts"))
    write(repo, {"yarn.lock": ""})
    assert "pnpm import" in refusal(build(repo))
    write(repo, {"uv.lock": "<<<<<<< HEAD"})
    assert "uv.lock is damaged" in failure(build(repo, "python"), 2)
