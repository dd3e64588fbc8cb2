"""An environment is made once and whole, and the cache can be listed and cleared."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

from tests.repository import write
from tests.sandbox.proofs import eventually
from tests.worker.cli.test_python_packages import at, prices
from tests.worker.projects import check, environment, new_name, proof, proved
from tests.worker.shop import prooftier, refusal


def with_a_package(repo, index):
    index.wheel(name := new_name(), {"plugin.py": "COUNT = 0"})
    write(repo, {"requirements.txt": name} | prices("plugin.COUNT", "plugin"))


def test_two_commands_that_need_one_environment_build_it_once(repo, public, sandbox):
    with_a_package(repo, public)
    with ThreadPoolExecutor(2) as pool:
        both = list(pool.map(lambda _: check(*at(repo), **public.for_pip()), range(2)))
    assert [json.loads(done.stdout)["findings"][0]["tier"] for done in both] == ["REPRODUCED"] * 2
    assert sum(done.stderr.count("Installing: The packages of requirements.txt") for done in both) == 1


def test_a_killed_build_leaves_nothing_that_a_later_one_trusts(repo, public, sandbox):
    with_a_package(repo, public)
    public.open.clear()
    with subprocess.Popen(
        ["prooftier", "images", "build", "--repo", repo], env=environment(**public.for_pip())
    ) as build:
        eventually(lambda: public.requests)
        build.kill()
    public.open.set()
    assert proof(*at(repo), "--install", "never")["code"] == "missing_import"
    proved(*at(repo), **public.for_pip())


def test_an_environment_is_listed_and_cleared_by_its_name(repo, public, sandbox):
    with_a_package(repo, public)
    name = proved(*at(repo), **public.for_pip())["environment"]["name"]
    [row] = [row for row in json.loads(prooftier("cache", "list", "--format", "json").stdout) if row["name"] == name]
    assert (row["sandbox"], row["holds"], row["bytes"] > 0) == (sandbox, "The packages of requirements.txt", True)
    assert "Removed 1 layer" in prooftier("cache", "clear", name).stderr
    assert "has no" in refusal(prooftier("cache", "clear", name))
    assert proof(*at(repo), "--install", "never")["code"] == "missing_import"


def test_auto_takes_the_back_end_that_has_the_environment_unless_an_engine_is_named(repo, public, monkeypatch):
    with_a_package(repo, public)
    proved(*at(repo), "--sandbox", "bubblewrap", **public.for_pip())
    monkeypatch.setenv("DOCKER_HOST", f"unix://{repo}/absent.sock")
    assert proof(*at(repo), "--install", "never")["code"] == "no_sandbox"
    monkeypatch.delenv("DOCKER_HOST")
    assert proved(*at(repo), "--install", "never")["backend"] == "bubblewrap"


def test_a_bad_limit_is_named():
    assert "PROOFTIER_CACHE_GB" in refusal(prooftier("cache", "list", env=environment(PROOFTIER_CACHE_GB="lots")))


def test_with_a_bad_limit_nothing_is_installed(repo, public):
    with_a_package(repo, public)
    assert proof(*at(repo), PROOFTIER_CACHE_GB="lots", **public.for_pip())["code"] == "bad_setting"
