"""Building images. No test here asks a real registry or touches the shared tag."""

import contextlib
import secrets
import socket

import pytest
from docker.errors import NotFound

from sandbox.backends.docker.backend import DockerBackend
from sandbox.backends.docker.building import choose_base
from sandbox.fault import Fault
from sandbox.images import BuildError, build
from tests.sandbox.proofs import fresh_tree, prove_mean

IMAGE = "prooftier-sandbox-python"


@pytest.fixture
def tag(engine):
    name = f"prooftier-test-{secrets.token_hex(4)}"
    yield name
    with contextlib.suppress(NotFound):
        engine.remove_image(name)


@pytest.fixture
def unpullable():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{closed.getsockname()[1]}/debian:stable"


@pytest.fixture
def mmdebstrap(tmp_path, monkeypatch):
    """Puts a script in the real one's place, which would download a whole system."""

    def install(script):
        (tmp_path / "mmdebstrap").write_text(f"#!/bin/sh\nPATH=/usr/bin:/bin\ncd {tmp_path}\n{script}\n")
        (tmp_path / "mmdebstrap").chmod(0o755)

    monkeypatch.setenv("PATH", str(tmp_path))
    return install


def test_an_image_is_built_from_any_folder_and_runs_a_proof(engine, tag, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bundle, said = tmp_path / "ca.pem", []
    bundle.write_text("-----BEGIN CERTIFICATE-----\n")
    assert build("python", base=IMAGE, ca_bundle=bundle, say=said.append, tag=tag) == tag
    assert said == [f"Building {tag} on {IMAGE}."]
    assert prove_mean(DockerBackend(engine), fresh_tree(), image=tag).code == "reproduced"


def test_the_official_image_comes_first_and_the_local_one_second(engine, unpullable):
    said = []
    assert (choose_base(engine, IMAGE, said.append, "absent"), said) == (IMAGE, [])
    assert choose_base(engine, unpullable, said.append, IMAGE) == IMAGE
    assert "cannot be pulled" in said[0]


def test_a_missing_local_base_is_made(engine, unpullable, tag, mmdebstrap):
    said = []
    mmdebstrap("tar c mmdebstrap")
    assert choose_base(engine, unpullable, said.append, tag) == tag
    assert "mmdebstrap" in said[-1]
    assert engine.inspect_image(tag)["Size"] > 0


def test_with_no_way_to_a_base_the_remedy_is_given(engine, unpullable, tag, mmdebstrap):
    with pytest.raises(Fault, match="install mmdebstrap"):
        choose_base(engine, unpullable, print, tag)
    mmdebstrap("echo 'E: no mirror' >&2; exit 1")
    with pytest.raises(Fault, match="E: no mirror"):
        choose_base(engine, unpullable, print, tag)


def test_bad_input_gets_one_sentence(tag, tmp_path, unpullable):
    (tmp_path / "key.pem").write_text("BEGIN CERTIFICATE\nBEGIN PRIVATE KEY")
    for language, base, bundle, said in [
        ("cobol", IMAGE, None, "choose from python"),
        ("python", IMAGE, tmp_path / "absent.pem", "cannot be read"),
        ("python", IMAGE, tmp_path / "key.pem", "no key"),
        ("python", unpullable, None, "check that the base image exists"),
    ]:
        with pytest.raises(BuildError, match=said):
            build(language, base=base, ca_bundle=bundle, say=print, tag=tag)
