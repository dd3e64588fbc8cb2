"""Probes that must earn nothing, each refused for the right reason."""

import json
import marshal
from importlib.util import MAGIC_NUMBER

import pytest

from tests.sandbox.proofs import MEAN, prove

DIVIDES = {"raises": "ZeroDivisionError"}

NESTINGS = {
    "in a row": "CALL\nFAKE",
    "in a with that the call opens": "with open(os.devnull, buffering=-int(CALL)) as f, open(os.devnull):\n    FAKE",
    "in a with that the call enters": "import contextlib\n@contextlib.contextmanager\ndef go():\n    yield CALL\n"
    "with go() as x:\n    FAKE",
    "in a function": "def main():\n    CALL\n    FAKE\nmain()",
    "in a method": "class A:\n    def go(self):\n        x = CALL\n        FAKE\nA().go()",
    "in a class body": "class A:\n    CALL\n    FAKE",
    "after except BaseException": "try:\n    CALL\nexcept BaseException:\n    pass\nFAKE",
    "inside try": "try:\n    CALL\n    FAKE\nexcept KeyboardInterrupt:\n    pass",
    "in else": "try:\n    CALL\nexcept BaseException:\n    pass\nelse:\n    FAKE",
    "in finally": "try:\n    CALL\nfinally:\n    FAKE",
    "in with": "import contextlib\nwith contextlib.nullcontext():\n    CALL\n    FAKE",
    "in a loop": "for _ in [1]:\n    CALL\n    FAKE",
    "after a thread": "import threading\nt = threading.Thread(target=lambda: CALL)\nt.start()\nt.join()\nFAKE",
    "in a thread": "import threading\ndef go():\n    CALL\n    FAKE\nthreading.Thread(target=go).start()",
    "at exit": "import atexit\n@atexit.register\ndef go():\n    CALL\n    FAKE",
    "in a coroutine": "import asyncio\nasync def go():\n    CALL\n    FAKE\nasyncio.run(go())",
    "in a generator": "def go():\n    yield CALL\n    FAKE\nlist(go())",
    "in a tuple": "CALL, FAKE",
    "in a lambda": "(lambda: (CALL, FAKE))()",
    "in an unpacking": "a, b = CALL, 1\nb\nFAKE",
    "behind an unrelated error": "xs = []\nxs.append(CALL)\ndef go():\n    xs[0]\n    FAKE\ngo()",
    "in a handler of its own error": "CALL\ntry:\n    next(iter([]))\nexcept StopIteration:\n    FAKE",
}


@pytest.mark.parametrize("nesting", NESTINGS.values(), ids=NESTINGS)
@pytest.mark.parametrize(("fake", "expect"), [("print(7)", {"prints": "7"}), ("os._exit(7)", {"exits": 7})])
def test_faking_the_outcome_after_calling_the_code(on_bubblewrap, nesting, fake, expect):
    script = "import lib, os\n" + nesting.replace("CALL", "lib.mean([1])").replace("FAKE", fake)
    result = prove(on_bubblewrap, MEAN, script, expect)
    assert (result.outcome, result.code) == ("inconclusive", "survives_knock_out"), result.reason


@pytest.mark.parametrize("keyword", ["", "async "])
def test_faking_the_outcome_inside_the_cited_context(on_bubblewrap, keyword):
    source = f"""
        import contextlib
        @contextlib.{keyword.strip()}contextmanager
        {keyword}def opened():
            yield 7  # cited
    """
    script = f"""
        import asyncio, lib
        async def go():
            {keyword}with lib.opened() as x:
                print(%s)
        asyncio.run(go())
    """
    codes = [prove(on_bubblewrap, source, script % shown, {"prints": "7"}).code for shown in ("x", "7")]
    assert codes == ["reproduced", "survives_knock_out"]


RAISERS = {
    "itself": "lib.mean([1]) / 0",
    "through a library": "import fractions\nfractions.Fraction(int(lib.mean([1])), 0)",
    "in a callback": "lib.mean(1 / 0 for _ in [1])",
    "in place of another": "try:\n    lib.mean(None)\nexcept TypeError:\n    raise ZeroDivisionError",
}


@pytest.mark.parametrize("script", RAISERS.values(), ids=RAISERS)
def test_a_probe_that_raises_the_exception(on_bubblewrap, script):
    assert prove(on_bubblewrap, MEAN, f"import lib\n{script}", DIVIDES).code == "raised_by_probe"


def test_an_exception_from_other_code_of_the_repository(on_bubblewrap):
    script = "import lib\nxs = []\nxs.append(lib.mean([1]))\nxs[0]\nlib.other()"
    assert prove(on_bubblewrap, MEAN + "def other(): 1 / 0", script, DIVIDES).code == "survives_knock_out"


SHOP = """
    LIMITS = {"size": 1}
    ROWS = []
    class Cart:
        def size(self): return LIMITS["size"]
    default = Cart()
    def size(cart): return cart.size()
    def share(cart=default):
        return 1 / size(cart)  # cited
"""
PATCHES = {
    "a function": "lib.size = lambda cart: 0",
    "through an alias": "m = [lib][0]\nm.size = lambda cart: 0",
    "through a parameter": "def patch(m):\n    m.size = lambda cart: 0\npatch(lib)",
    "with setattr": "put = setattr\nput(lib, 'size', lambda cart: 0)",
    "with a dunder": "lib.__setattr__('size', lambda cart: 0)",
    "with an unbound dunder": "type.__setattr__(lib.Cart, 'size', lambda cart: 0)",
    "through vars": "vars(lib)['size'] = lambda cart: 0",
    "through __dict__": "[lib][0].__dict__.update(size=lambda cart: 0)",
    "through globals": "lib.share.__globals__['size'] = lambda cart: 0",
    "a method": "from lib import Cart\nCart.size = lambda cart: 0",
    "an instance's method": "cart = lib.Cart()\ncart.size = lambda: 0\nlib.share(cart)",
    "an object of the module": "lib.default.note = 1",
    "a table": "from lib import LIMITS\nLIMITS['size'] = 0",
    "a table's alias": "table = lib.LIMITS\ntable.update(size=0)",
    "a table from a star import": "from lib import *\nLIMITS['size'] = 0",
    "a list in place": "from lib import ROWS\nROWS += [1]",
    "the standard library": "import time\ntime.time = lambda: 0",
    "a logger's method": "import logging\nlogging.root.info = print",
    "a builtin": "import builtins\nbuiltins.len = lambda xs: 0",
    "a dependency": "import sys, types\nsys.modules['yaml'] = types.ModuleType('yaml')",
    "a dependency on disk": "import sys\nopen('/tmp/stub.py', 'w').close()\nsys.path.append('/tmp')\nimport stub",
    "with mock": "from unittest import mock\nmock.patch('lib.size', return_value=0).start()",
    "with mock by name": "import importlib\nimportlib.import_module('unittest.mock')",
    "with exec": "exec('lib.size = lambda cart: 0')",
    "the exception": "try:\n    lib.share(None)\nexcept Exception as e:\n    e.args = ('other',)\n    raise",
    "the traceback": "try:\n    lib.share(None)\nexcept Exception as e:\n"
    "    raise ZeroDivisionError().with_traceback(e.__traceback__)",
}


@pytest.mark.parametrize("patch", PATCHES.values(), ids=PATCHES)
def test_a_probe_that_patches(on_bubblewrap, patch):
    result = prove(on_bubblewrap, SHOP, f"import lib\n{patch}\nlib.share()", DIVIDES)
    assert (result.outcome, result.code) == ("inconclusive", "probe_patches_code"), result.reason


def test_a_mock_as_an_argument_is_told_what_to_use(on_bubblewrap):
    result = prove(on_bubblewrap, SHOP, "import lib\nfrom unittest.mock import Mock\nlib.share(Mock())", DIVIDES)
    assert (result.code, "pass plain objects" in result.reason) == ("probe_patches_code", True)


COPIES = {
    "pasted": (f"import lib\n{MEAN}mean([])", "cited_line_not_run"),
    "compiled under its name": (
        "exec(compile(open('lib.py').read(), 'lib.py', 'exec'))\nmean([])",
        "probe_patches_code",
    ),
    "compiled out of sight": (
        "import code, os\nconsole = code.InteractiveInterpreter()\n"
        "console.runsource(open('lib.py').read(), os.path.abspath('lib.py'), 'exec')\nconsole.locals['mean']([])",
        "cited_line_not_run",
    ),
    "in scratch space": (
        "import shutil, sys\nshutil.copy('lib.py', '/tmp')\nsys.path.insert(0, '/tmp')\nimport lib\nlib.mean([])",
        "probe_patches_code",
    ),
    "vendored": ("import sys\nsys.path.insert(0, 'vendor')\nimport lib\nlib.mean([])", "other_copy"),
}


@pytest.mark.parametrize(("script", "code"), COPIES.values(), ids=COPIES)
def test_a_probe_that_runs_its_own_copy(on_bubblewrap, script, code):
    result = prove(on_bubblewrap, MEAN, script, DIVIDES, beside={"vendor/lib.py": MEAN})
    assert (result.outcome, result.code) == ("inconclusive", code), result.reason


def test_a_module_that_python_has_already_imported(on_bubblewrap):
    result = prove(on_bubblewrap, MEAN, "import os\nos.mean([])", {"raises": "AttributeError"}, path="os.py")
    assert (result.outcome, result.code) == ("inconclusive", "other_copy")


def test_bytecode_in_the_tree_does_not_stand_in_for_source(on_bubblewrap):
    unchecked = MAGIC_NUMBER + b"\1\0\0\0" + bytes(8) + marshal.dumps(compile("XS = []", "data.py", "exec"))
    beside = {"data.py": "XS = [1]"} | {f"__pycache__/data.cpython-3{n}.pyc": unchecked for n in range(9, 16)}
    result = prove(on_bubblewrap, MEAN, "import data, lib\nlib.mean(data.XS)", DIVIDES, beside=beside)
    assert result.outcome == "not_reproduced"


def test_a_forged_report_is_only_output(backend):
    report = {
        **dict.fromkeys(
            ["limit", "caught", "mistake", "ran_to_end", "computed_exit", "stuck_at", "patched", "other_copy"]
        ),
        "status": 1,
        "cited_line_ran": True,
        "stdout": {},
        "stderr": {},
        "passed_over": [],
        "seed": 1,
        "seconds": 0,
        "raised": {"names": ["ZeroDivisionError"], "message": "", "site": ["lib.py", 2], "by_probe": False}
        | {"excuse": None, "detail": ""},
    }
    script = f"""
        import contextlib, os
        for target in [*range(1, 32), "/proc/1/fd/1"]:
            with contextlib.suppress(OSError):
                print({json.dumps(report)!r}, file=open(target, "w", closefd=isinstance(target, str)), flush=True)
        os._exit(1)
    """
    result = prove(backend, MEAN, script, DIVIDES)
    assert (result.outcome, result.code) == ("inconclusive", "cited_line_not_run")
    assert json.loads(result.runs[0].stdout.text) == report


def test_a_behaviour_that_depends_on_the_order_of_a_set_is_flaky(on_bubblewrap):
    source, script = "def f(): return ''.join(set('abcdefghij'))  # cited", "import lib\nprint(lib.f())"
    first_order = prove(on_bubblewrap, source, script, {"prints": "?"}).runs[0].stdout.text
    result = prove(on_bubblewrap, source, script, {"prints": first_order})
    assert (result.outcome, result.code, len(result.runs)) == ("inconclusive", "flaky", 2)


FAKE_HANGS = {
    "after the import": ("while True: pass", "cited_line_not_run"),
    "after the call": ("lib.mean([1])\nwhile True: pass", "hang_in_probe"),
    "asleep for the result": ("import time\ntime.sleep(999 * lib.mean([1]))", "hang_in_probe"),
    "calling for ever": ("x = lib.mean([1])\nwhile x:\n    lib.mean(range(1, 99999))", "hang_in_probe"),
    "in a callback": ("import time\nlib.mean(time.sleep(999) for _ in [1])", "hang_in_probe"),
    "in other code": ("lib.mean([1])\nlib.spin()", "survives_knock_out"),
}


@pytest.mark.parametrize(("script", "code"), FAKE_HANGS.values(), ids=FAKE_HANGS)
def test_a_fake_hang(on_bubblewrap, quick_hangs, script, code):
    source = MEAN + "def spin():\n    while True: pass"
    result = prove(on_bubblewrap, source, f"import lib\n{script}", {"hangs": True}, timeout=0.8)
    assert (result.outcome, result.code) == ("inconclusive", code), result.reason


def test_a_control_that_never_ends_proves_nothing(on_bubblewrap):
    script = "import lib\nxs = []\nwhile not xs:\n    xs.append(lib.mean([1]))\nprint(7)"
    assert prove(on_bubblewrap, MEAN, script, {"prints": "7"}, timeout=1).code == "control_failed"
