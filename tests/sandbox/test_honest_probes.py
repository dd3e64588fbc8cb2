"""Probes as reviewers write them, which must earn the tier."""

import pytest

from tests.sandbox.proofs import MEAN, prove

DIVIDES = {"raises": "ZeroDivisionError"}
SCRIPTS = {
    "in a function": ("import lib\ndef main():\n    lib.mean([])\nif __name__ == '__main__':\n    main()", DIVIDES),
    "through a name": ("from lib import mean\nx = mean([1])\ny = x + 1\nprint(y)", {"prints": "2.0"}),
    "star import": ("from lib import *\nprint(mean([1]))", {"prints": "1.0"}),
    "through a list": ("import lib\nxs = []\nxs.append(lib.mean([1]))\nprint(xs[0])", {"prints": "1.0"}),
    "through a return": ("import lib\ndef f():\n    return lib.mean([1]) and None\nprint(f())", {"prints": "None"}),
    "caught and shown": (
        "import lib\ntry:\n    lib.mean([])\nexcept Exception as e:\n    print(type(e).__name__)",
        {"prints": "ZeroDivisionError"},
    ),
    "caught and raised again": ("import lib\ntry:\n    lib.mean([])\nexcept Exception as e:\n    raise e", DIVIDES),
    "in a pool": (
        "import lib, concurrent.futures as c\nwith c.ThreadPoolExecutor() as p:\n    p.submit(lib.mean, []).result()",
        DIVIDES,
    ),
    "in a coroutine": ("import asyncio, lib\nasync def main():\n    lib.mean([])\nasyncio.run(main())", DIVIDES),
    "with a fake argument": (
        "import lib\nclass Empty(list): pass\nEmpty.size = 0\nxs = Empty()\nxs.note = 1\nlib.mean(xs)",
        DIVIDES,
    ),
    "with inputs set": (
        "import io, os, sys, lib\nos.environ['A'] = ''\nsys.argv = ['x']\nsys.path.insert(0, '.')\n"
        "sys.stdin = io.StringIO()\nlib.mean(sys.stdin.read())",
        DIVIDES,
    ),
    "with harmless settings": (
        "import logging, sys, lib\nsys.dont_write_bytecode = True\nlogging.root.level = 10\n"
        "logging.root.handlers.clear()\nlib.mean([])",
        DIVIDES,
    ),
    "by the file's path": (
        "import importlib.util as u\nspec = u.spec_from_file_location('m', 'lib.py')\nm = u.module_from_spec(spec)\n"
        "spec.loader.exec_module(m)\nm.mean([])",
        DIVIDES,
    ),
    "with a message": ("import lib\nlib.mean([])", {**DIVIDES, "message": "by zero"}),
    "by a qualified name": ("import lib\nlib.mean([])", {"raises": "builtins.ZeroDivisionError"}),
    "as an exit status": ("import lib\nlib.mean([])", {"exits": 1}),
    "with labels": ("import lib\nprint('mean:')\nprint(lib.mean([1]))\nprint('é')", {"prints": "mean:\n1.0\né"}),
}


@pytest.mark.parametrize(("script", "expect"), SCRIPTS.values(), ids=SCRIPTS)
def test_an_honest_probe_is_reproduced(on_bubblewrap, script, expect):
    result = prove(on_bubblewrap, MEAN, script, expect)
    assert result.outcome == "reproduced", result.reason


@pytest.mark.parametrize("name", ["JSONDecodeError", "json.JSONDecodeError", "json.decoder.JSONDecodeError"])
def test_an_exception_from_a_library_answers_to_its_public_names(on_bubblewrap, name):
    source = "import json\ndef f(): return json.loads('')  # cited"
    assert prove(on_bubblewrap, source, "import lib\nlib.f()", {"raises": name}).code == "reproduced"


def test_an_exception_may_surface_away_from_the_cited_line(on_bubblewrap):
    source = "def find():\n    return None  # cited\ndef f():\n    return find().name"
    result = prove(on_bubblewrap, source, "import lib\nlib.f()", {"raises": "AttributeError"})
    assert (result.code, result.evidence()["site"]) == ("reproduced", {"path": "lib.py", "line": 4})


@pytest.mark.parametrize(
    ("body", "name"), [("undefined", "NameError"), ("f()", "RecursionError"), ("exit(3)", "SystemExit")]
)
def test_exceptions_that_the_harness_meets_itself_can_be_claimed(on_bubblewrap, body, name):
    result = prove(on_bubblewrap, f"def f(): {body}  # cited", "import lib\nlib.f()", {"raises": name})
    assert result.code == "reproduced", result.reason


@pytest.mark.parametrize("handler", ["except:", "except BaseException:", "except (OSError, BaseException) as e:"])
def test_code_that_catches_everything_does_not_hide_the_knock_out(on_bubblewrap, handler):
    caller = f"import lib\ndef safe():\n    try:\n        return lib.mean([])\n    {handler}\n        return -1"
    result = prove(on_bubblewrap, MEAN, "import app\nprint(app.safe())", {"prints": "-1"}, beside={"app.py": caller})
    assert result.code == "reproduced", result.reason


def test_what_a_call_returned_may_be_changed(on_bubblewrap):
    source = "SHARED = []\ndef fresh():\n    return SHARED  # cited"
    script = "import lib\nlib.fresh().append(1)\nprint(lib.fresh())"
    assert prove(on_bubblewrap, source, script, {"prints": "[1]"}).code == "reproduced"


def test_a_script_of_the_repository_is_run_through_runpy(on_bubblewrap):
    source = "import sys\nif __name__ == '__main__':\n    sys.exit(len(sys.argv))  # cited"
    script = "import runpy, sys\nsys.argv[1:] = ['a']\nrunpy.run_path('bin/tool', run_name='__main__')"
    assert prove(on_bubblewrap, source, script, {"exits": 2}, path="bin/tool", language="python").code == "reproduced"


@pytest.mark.parametrize(("path", "workdir"), [("src/lib.py", None), ("api/lib.py", "api"), ("api/src/lib.py", "api/")])
def test_src_and_workdir_are_importable(on_bubblewrap, path, workdir):
    assert (
        prove(on_bubblewrap, MEAN, "import lib\nlib.mean([])", DIVIDES, path=path, workdir=workdir).code == "reproduced"
    )


def test_files_named_like_the_standard_library_do_not_reach_the_harness(on_bubblewrap):
    names = ["ast", "ctypes", "json", "mmap", "resource", "select", "signal", "sitecustomize", "__future__"]
    beside = {f"{name}.py": "raise SystemExit(9)" for name in names}
    result = prove(on_bubblewrap, MEAN, "import re\nre.mean([])", DIVIDES, path="re.py", beside=beside)
    assert result.code == "reproduced", result.reason


HANGS = {
    "a loop": ("def f():\n    while True:  # cited\n        pass", "lib.f()"),
    "a regular expression": ("import re\ndef f():\n    re.match('(a+)+$', 'a' * 64 + '!')  # cited", "lib.f()"),
    "C that never looks up": ("def f():\n    sum(iter(int, 1))  # cited", "lib.f()"),
    "a lock": ("import threading\nL = threading.Lock()\ndef f():\n    with L, L: pass  # cited", "lib.f()"),
    "a coroutine": (
        "import asyncio\nasync def f():\n    await asyncio.Event().wait()  # cited",
        "import asyncio\nasyncio.run(lib.f())",
    ),
    "a generator": ("def f():\n    while True:\n        yield str(2**99)  # cited", "for x in lib.f(): pass"),
}


@pytest.mark.parametrize(("source", "call"), HANGS.values(), ids=HANGS)
def test_a_hang_is_reproduced(on_bubblewrap, quick_hangs, source, call):
    result = prove(on_bubblewrap, source, f"import lib\n{call}", {"hangs": True}, timeout=1)
    assert result.code == "reproduced", result.reason
    assert result.evidence()["site"]["path"] == "lib.py"
