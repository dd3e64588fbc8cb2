import json
import subprocess
import sys

import pytest
import typer.main
from jsonschema import Draft202012Validator

from tests.worker import shop
from tests.worker.shop import SCANNED, prooftier, refusal, tiers
from worker.cli import app


def commands(group):
    for command in group.commands.values():
        yield from commands(command) if hasattr(command, "commands") else [command]


@pytest.mark.parametrize("command", list(commands(typer.main.get_command(app))), ids=lambda command: command.name)
def test_help_explains_each_command_and_each_of_its_flags(command):
    assert command.help
    assert [parameter.name for parameter in command.params if not parameter.help] == []


def test_keygen_bandit_sign_and_check_as_ci_runs_them(repo, tmp_path):
    assert prooftier("keygen", tmp_path / "ci").returncode == 0
    subprocess.run([sys.executable, "-m", "bandit", "-qr", ".", "-f", "sarif", "-o", "../scan.sarif"], cwd=repo)
    signing = prooftier("sign", "../scan.sarif", "--key", "../ci.key", "--output", "../receipt.json", cwd=repo)
    assert (signing.returncode, signing.stdout) == (0, "")
    flags = ["--receipt", "../receipt.json", "--trust", "../ci.pub", "--format", "json"]
    checked = prooftier("check", "-", *flags, cwd=repo, input=json.dumps([SCANNED]))
    assert tiers(json.loads(checked.stdout)) == {"scanned": "VERIFIED"}


def test_a_key_made_inside_a_checkout_and_a_guessed_name_are_warned_of(repo):
    assert "move it out" in prooftier("keygen", "ci", cwd=repo).stderr
    signing = prooftier("sign", "-", "--key", "ci.key", "--output", "-", cwd=repo, input=shop.scan(repo).decode())
    assert ("payload" in json.loads(signing.stdout), "--repository" in signing.stderr) == (True, True)


def test_bad_input_to_keygen_and_sign_gets_one_sentence_and_loses_nothing(repo, key, tmp_path):
    (sarif := tmp_path / "scan.sarif").write_bytes(shop.scan(repo))
    (empty := tmp_path / "empty.sarif").touch()
    output, secret = tmp_path / "receipt.json", key.read_bytes()

    def sign(sarif=sarif, key=key, repo=repo, output=output):
        return refusal(prooftier("sign", sarif, "--key", key, "--repo", repo, "--output", output))

    assert "exists already" in refusal(prooftier("keygen", key.with_suffix("")))
    assert "empty" in sign(sarif=empty)
    assert "public key" in sign(key=key.with_suffix(".pub"))
    assert "git" in sign(repo=tmp_path)
    assert "overwrite" in sign(output=key)
    assert "Cannot write" in sign(output=tmp_path / "none/receipt.json")
    assert (output.exists(), key.read_bytes()) == (False, secret)


def test_the_operator_adds_a_repository_and_gets_only_the_token(repo, key, stranger, tmp_path):
    def operate(*words):
        return prooftier(*words, env=shop.environment(PROOFTIER_DATA=tmp_path / "data"))

    assert "1 trusted signer." in operate("repo", "add", shop.NAME, repo, "--trust", key.with_suffix(".pub")).stderr
    assert "2 trusted" in operate("repo", "add", "Acme/Shop", repo, "--trust", stranger.with_suffix(".pub")).stderr
    assert "git repository" in refusal(operate("repo", "add", "acme/none", tmp_path))
    assert "name" in refusal(operate("repo", "add", "https://example.com/shop.git", shop.NAME))
    assert "repo add" in refusal(operate("token", "create", "--scope", "read", "--repository", "acme/none"))
    token = operate("token", "create", "--scope", "read", "--scope", "SUBMIT", "--repository", shop.NAME).stdout
    assert (token[:3], len(token.split())) == ("pt_", 1)


def test_a_command_leaves_all_that_it_wrote_in_the_ledgers_one_file(tmp_path):
    done = prooftier("token", "create", "--scope", "read", env=shop.environment(PROOFTIER_DATA=tmp_path))
    assert done.returncode == 0
    assert {file.name for file in tmp_path.iterdir() if file.stat().st_size} == {"ledger.sqlite3"}


def test_the_schemas_are_valid_and_can_be_had_one_at_a_time():
    both = json.loads(prooftier("schema").stdout)
    for name in ("submission", "result"):
        Draft202012Validator.check_schema(both[name])
        assert json.loads(prooftier("schema", name).stdout) == both[name]
    assert not Draft202012Validator(both["submission"]).is_valid([{"path": "a.py"}])


def test_doctor_runs_a_proof_in_each_sandbox_and_stores_nothing(tmp_path):
    done = prooftier("doctor", env=shop.environment(PROOFTIER_DATA=tmp_path / "data"))
    states = {row.split()[1]: row.split()[0] for row in done.stdout.splitlines()}
    assert (done.returncode, states["docker"], states["bubblewrap"], states["broker"]) == (0, "ok", "ok", "off")
    assert done.stdout.count("A sealed proof ran on Node") == 2
    assert {"go", "c"} <= {row.split()[1] for row in done.stdout.splitlines() if row.startswith("ok")}
    assert not (tmp_path / "data").exists()


def test_with_nothing_to_work_with_each_command_gives_the_remedy(tmp_path):
    env = shop.environment(
        PATH=tmp_path,
        DOCKER_HOST=f"unix://{tmp_path}/none.sock",
        PROOFTIER_DATA=tmp_path,
        PROOFTIER_BROKER_URL=f"redis+socket://{tmp_path}/none.sock",
    )
    doctor, demo = prooftier("doctor", env=env), prooftier("demo", env=env)
    assert [row.split()[1] for row in doctor.stdout.splitlines() if row.startswith("FAIL")] == ["probes", "broker"]
    assert (doctor.returncode, demo.returncode, "0 REPRODUCED" in demo.stdout) == (3, 3, True)
    assert "Docker" in refusal(prooftier("images", "build", env=env), 3)
    assert "python" in refusal(prooftier("images", "build", "cobol", env=env))
    assert "vendor" in refusal(prooftier("images", "build", "C++", "--repo", tmp_path, env=env))
