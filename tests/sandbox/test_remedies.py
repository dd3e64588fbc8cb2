import subprocess
import sys
from pathlib import Path

import pytest

from sandbox.backends import remedies

UID_MAP = "bwrap: setting up uid map: Permission denied"
SNAP = "/var/snap/docker/common/var-lib-docker"
NO_EXEC = "exec /usr/bin/python3: operation not permitted"


@pytest.fixture
def restriction(tmp_path, monkeypatch):
    monkeypatch.setattr(remedies, "_RESTRICTION", tmp_path / "restriction")
    return tmp_path / "restriction"


@pytest.mark.parametrize("said", [UID_MAP, "bwrap: loopback: Failed RTM_NEWADDR: Operation not permitted\n"])
def test_ubuntus_restriction_gets_the_commands_that_lift_it(restriction, said):
    restriction.write_text("1\n")
    remedy = remedies.for_bubblewrap(said)
    assert "apparmor_parser -r /etc/apparmor.d/bwrap-userns-restrict`" in remedy
    assert remedy.endswith("`sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`")


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        (None, UID_MAP),
        ("0\n", UID_MAP),
        ("1\n", "bwrap: Unknown option --disable-userns"),
        ("1\n", "bwrap: No permissions to create new namespace, likely because the kernel does not allow it"),
    ],
)
def test_apparmor_is_not_blamed_for_other_failures(restriction, setting, said):
    if setting:
        restriction.write_text(setting)
    assert remedies.for_bubblewrap(said) == "it needs version 0.8 and user namespaces allowed"


@pytest.mark.parametrize("said", [NO_EXEC, 'exec user process caused "operation not permitted"', ""])
def test_docker_from_a_snap_is_to_be_replaced(said):
    assert remedies.for_docker(SNAP, said).endswith("replace the snap with the docker.io or docker-ce package")


@pytest.mark.parametrize(
    ("root_dir", "said"), [("/var/lib/docker", NO_EXEC), ("/var/snapshots", NO_EXEC), (SNAP, "no space left on device")]
)
def test_a_snap_is_not_blamed_for_other_failures(root_dir, said):
    assert remedies.for_docker(root_dir, said) is None


def test_an_empty_docker_host_names_no_engine(monkeypatch):
    monkeypatch.setenv("DOCKER_HOST", "ssh://builder")
    assert remedies.engine_is_named()
    monkeypatch.setenv("DOCKER_HOST", "")
    assert not remedies.engine_is_named()


def test_the_sdk_is_not_imported():
    program = "import sys, sandbox.backends.remedies; sys.exit('docker' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], cwd=Path(__file__).parents[2], check=True)
