"""What a real machine has and the sandbox has not is no fault of the code, unless the probe chose its absence."""

import pytest

from tests.sandbox.proofs import prove

SOURCE = "import os, subprocess\ndef f(x=None):\n    {}  # cited"
LACKS = {
    "subprocess.run('absent-program -v', shell=True, check=True)": ("CalledProcessError", "absent-program"),
    "subprocess.run('/dev/null', shell=True, check=True)": ("CalledProcessError", "/dev/null"),
    "raise subprocess.CalledProcessError(128, ['git', 'log'])": ("CalledProcessError", "git repository"),
    "open('.git/HEAD')": ("FileNotFoundError", ".git/HEAD"),
    "open('/etc/shop/config.json')": ("FileNotFoundError", "/etc/shop/config.json"),
    "open(f'/etc/shop/{x}.json')": ("FileNotFoundError", "/etc/shop/prod.json"),
    "open(os.path.expanduser('~/.shoprc'))": ("FileNotFoundError", ".shoprc"),
    "input()": ("EOFError", "standard input"),
    "os.environ['SHELL']": ("KeyError", "SHELL"),
}


@pytest.mark.parametrize("body", LACKS)
def test_it_is_not_credited_to_the_code(on_bubblewrap, body):
    name, lacked = LACKS[body]
    caught = "import lib\ntry:\n    lib.f('prod')\nexcept Exception:\n    print('crashed')"
    for script, expect in [("import lib\nlib.f('prod')", {"raises": name}), (caught, {"prints": "crashed"})]:
        result = prove(on_bubblewrap, SOURCE.format(body), script, expect)
        assert (result.code, lacked in result.reason) == ("stopped_by_seal", True), result.reason


CHOSEN = [
    ("open(x)", "lib.f('/nonexistent/x')", "FileNotFoundError"),
    ("open(x / 'a.json')", "lib.f(pathlib.Path('/nonexistent') / 'x')", "FileNotFoundError"),
    ("os.listdir(os.path.dirname(x))", "lib.f('/nonexistent/x')", "FileNotFoundError"),
    ("open(x + '/.git/HEAD')", "lib.f(tempfile.mkdtemp())", "FileNotFoundError"),
    ("open('misspelt.json')", "lib.f()", "FileNotFoundError"),
    ("input()", "sys.stdin = io.StringIO()\nlib.f()", "EOFError"),
    ("os.environ['SHELL']", "os.environ.pop('SHELL', None)\nlib.f()", "KeyError"),
    ("subprocess.run('exit 3', shell=True, check=True)", "lib.f()", "CalledProcessError"),
]


@pytest.mark.parametrize(("body", "call", "name"), CHOSEN)
def test_what_the_probe_or_the_repository_left_out_counts(on_bubblewrap, body, call, name):
    script = f"import io, lib, os, pathlib, sys, tempfile\n{call}"
    result = prove(on_bubblewrap, SOURCE.format(body), script, {"raises": name})
    assert result.code == "reproduced", result.reason


def test_missing_metadata_is_named_and_its_remedy_works(on_bubblewrap):
    source = "import importlib.metadata as m\nVERSION = m.version(__name__)\ndef f(): 1 / 0  # cited"
    script, expect = "import lib\nlib.f()", {"raises": "ZeroDivisionError"}
    result = prove(on_bubblewrap, source, script, expect)
    assert (result.code, "installed metadata of `lib`" in result.reason) == ("missing_import", True)
    remedy = (
        "import os, sys\nos.makedirs('/tmp/m/lib-0.dist-info')\nsys.path.append('/tmp/m')\n"
        "print('Name: lib\\nVersion: 0', file=open('/tmp/m/lib-0.dist-info/METADATA', 'w'), flush=True)\n"
    )
    assert prove(on_bubblewrap, source, remedy + script, expect).code == "reproduced"
