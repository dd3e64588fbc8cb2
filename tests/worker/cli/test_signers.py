"""`sign --audience`, `draft`, `attest`, `verify` and `keys`."""

import json

import pytest

from tests.issuer import AUDIENCE
from tests.worker import shop
from tests.worker.shop import NAME, SCANNED, environment, refusal


@pytest.fixture
def run(tmp_path, repo, issuer):
    (tmp_path / "scan.sarif").write_bytes(shop.scan(repo))
    (tmp_path / "trust.json").write_bytes(issuer.trust())

    def run(*words, input=None, **variables):
        outside = dict.fromkeys(issuer.runner(), "")
        env = environment(PROOFTIER_DATA=tmp_path / "data", **outside | variables)
        return shop.prooftier(*words, env=env, cwd=tmp_path, input=input)

    return run


SCAN = ("scan.sarif", "--repo", "shop", "--repository", NAME, "--audience", AUDIENCE)


def test_a_github_job_signs_checks_and_verifies_with_no_key(run, issuer, head):
    assert run("sign", *SCAN, "--output", "receipt.json", **issuer.runner()).returncode == 0

    def check():
        flags = "--repo", "shop", "--receipt", "receipt.json", "--trust", "trust.json", "--format", "json"
        return json.loads(run("check", "-", *flags, input=json.dumps([SCANNED])).stdout)

    assert shop.tiers(check()) == {"scanned": "VERIFIED"}
    trusted, unknown = run("verify", "receipt.json", "--trust", "trust.json"), run("verify", "receipt.json")
    assert (trusted.returncode, unknown.returncode) == (0, 1)
    for words in ("workflow .github/workflows/scan.yml@refs/heads/main of acme/shop", head, issuer.url):
        assert words in trusted.stdout and words in unknown.stdout
    assert "ruff" in trusted.stdout and "unchecked" in unknown.stdout

    issuer.replies["/keys"] = 503, {}
    result = check()
    assert (shop.tiers(result), result["complete"]) == ({"scanned": "GROUNDED"}, False)
    unreachable = run("verify", "receipt.json", "--trust", "trust.json")
    assert (unreachable.returncode, "cannot be fetched" in unreachable.stderr) == (3, True)
    assert 'no "ref"' in trusted.stderr


def test_a_job_with_no_token_is_told_how_to_get_one(run, issuer):
    sign = "sign", *SCAN, "--output", "receipt.json"
    assert "id-token: write" in refusal(run(*sign, GITHUB_ACTIONS="true"))
    assert "prooftier draft" in refusal(run(*sign))
    assert "--key" in refusal(run("sign", "scan.sarif", "--output", "receipt.json"))
    said = refusal(run(*sign, **issuer.runner() | {"ACTIONS_ID_TOKEN_REQUEST_TOKEN": "stale-secret"}), 3)
    assert "403" in said and "stale-secret" not in said


def test_a_draft_earns_nothing_and_takes_only_its_own_token(run, issuer):
    bound = run("draft", *SCAN, "--output", "draft.json").stdout.strip()
    assert "prooftier attest" in run("verify", "draft.json", "--trust", "trust.json").stdout
    assert "prooftier attest" in refusal(run("upload", "draft.json", PROOFTIER_URL=issuer.url))
    assert "unsigned SARIF" in refusal(run("upload", "scan.sarif", PROOFTIER_URL=issuer.url))
    attest = "attest", "draft.json", "--output", "receipt.json"
    assert "id_tokens" in refusal(run(*attest))
    assert "not bound" in refusal(run(*attest, PROOFTIER_ID_TOKEN=issuer.token(AUDIENCE, issuer.gitlab())))
    assert run(*attest, PROOFTIER_ID_TOKEN=issuer.token(bound, issuer.gitlab())).returncode == 0
    assert "not a draft" in refusal(run("attest", "scan.sarif", "--output", "receipt.json"))


def test_keys_are_listed_rotated_and_revoked(run, repo, key, stranger, tmp_path):
    def listed():
        return json.loads(run("keys", "list", "--format", "json").stdout)

    (tmp_path / "receipt.json").write_bytes(shop.receipt(repo, key))
    run("repo", "add", NAME, repo, "--trust", "ci.pub", "--trust", "trust.json")
    old = listed()[0]["id"]
    assert run("keys", "rotate", NAME, old[:12], "stranger.pub").returncode == 0
    assert [row["status"] for row in listed()] == ["retiring", "active", "active"]
    assert f"key {old}" in run("verify", "receipt.json").stdout
    assert run("keys", "revoke", old[:12].upper(), "--reason", "leaked\x1b[2J").returncode == 0
    shown = run("keys", "list", NAME).stdout
    assert "revoked" in shown and "any ref" in shown and "\x1b" not in shown
    verified = run("verify", "receipt.json", "--format", "json")
    assert (verified.returncode, json.loads(verified.stdout)["code"]) == (1, "revoked_signer")
    assert "keys list" in refusal(run("keys", "revoke", ""))
    assert "No such signer" in refusal(run("keys", "retire", NAME, "0" * 12))
