"""An exception of the probe's own is no evidence, caught or not. Catching one in good faith is fine."""

import pytest

from tests.sandbox.proofs import MEAN, prove

SOURCE = (
    MEAN
    + """
class Busy:
    level = 0
    def __enter__(self): self.level += 1
    def __exit__(self, kind, *_): self.level -= kind is None
    def run(self, step):
        self.level += 1
        step()
        self.level -= 1
"""
)
IMPORTS = "import contextlib, lib, os, queue, sys, threading, unittest\n"
CRASHED = {"prints": "crashed"}
TYPO = "lib.mean([1]).foo()"
MISTAKES = {
    "named": (
        "try:\n    print(lib.mean([1])[0])\nexcept TypeError as e:\n    print(type(e).__name__)",
        {"prints": "TypeError"},
    ),
    "caught by anything": (f"try:\n    {TYPO}\nexcept Exception:\n    print('crashed')", CRASHED),
    "as a status": (f"try:\n    {TYPO}\nexcept Exception:\n    sys.exit(1)", {"exits": 1}),
    "a wrong name": ("lib.mean([1])\ntry:\n    undefined\nexcept NameError:\n    print('crashed')", CRASHED),
    "an assertion": ("try:\n    assert lib.mean([1]) == 9\nexcept AssertionError:\n    print('crashed')", CRASHED),
    "through a library": ("try:\n    open(str(lib.mean([1])))\nexcept OSError:\n    print('crashed')", CRASHED),
    "in silence": (f"r = 'crashed'\ntry:\n    {TYPO}\n    r = 'ok'\nexcept Exception:\n    pass\nprint(r)", CRASHED),
    "suppressed": (f"r = 'crashed'\nwith contextlib.suppress(Exception):\n    {TYPO}\n    r = 'ok'\nprint(r)", CRASHED),
    "in a callback": ("try:\n    lib.mean(x.foo for x in [1])\nexcept Exception:\n    print('crashed')", CRASHED),
    "in a thread": (
        f"r = []\ndef go():\n    {TYPO}\n    r.append('ok')\nt = threading.Thread(target=go)\nt.start()\nt.join()\n"
        "print(r)",
        {"prints": "[]"},
    ),
    "under unittest": (f"class T(unittest.TestCase):\n    def test(self): {TYPO}\nunittest.main()", {"exits": 1}),
    "uncaught": ("assert lib.mean([1]) == 9", {"raises": "AssertionError"}),
}


@pytest.mark.parametrize(("script", "expect"), MISTAKES.values(), ids=MISTAKES)
def test_a_mistake_of_the_probe_earns_nothing(on_bubblewrap, script, expect):
    result = prove(on_bubblewrap, SOURCE, IMPORTS + script, expect)
    assert (result.outcome, result.code) == ("inconclusive", "raised_by_probe"), result.reason
    assert "print the value" in result.reason
    assert "()" not in result.reason


SHOW = "print(lib.mean([1]))\n"
HARMLESS = {
    "before the cited code": f"try:\n    int('x')\nexcept ValueError:\n    pass\n{SHOW}",
    "the end of an iterator": f"{SHOW}try:\n    next(iter([]))\nexcept StopIteration:\n    done = True",
    "an empty queue": f"{SHOW}try:\n    queue.Queue().get(timeout=0)\nexcept queue.Empty:\n    done = True",
    "an exit": f"{SHOW}try:\n    sys.exit(2)\nexcept SystemExit:\n    done = True",
    "clean-up": f"try:\n    {SHOW}finally:\n    try:\n        os.remove('/tmp/x')\n    except OSError:\n        pass",
    "cleaning up quietly": f"{SHOW}with contextlib.suppress(OSError):\n    os.remove('/tmp/x')",
    "an optional import": f"{SHOW}try:\n    import absent\nexcept ImportError:\n    absent = None",
    "inside a fake": "class Xs(list):\n    def __len__(self):\n        try:\n            return self.size\n"
    "        except AttributeError:\n            return 1\nprint(lib.mean(Xs([1])))",
    "a failing callback": "def fail():\n    raise OSError\nb, x = lib.Busy(), lib.mean([1])\n"
    "try:\n    b.run(fail)\nexcept OSError:\n    pass\nprint(x * b.level)",
    "a failing block": "b, x = lib.Busy(), lib.mean([1])\n"
    "try:\n    with b:\n        raise OSError\nexcept OSError:\n    pass\nprint(x * b.level)",
}


@pytest.mark.parametrize("script", HARMLESS.values(), ids=HARMLESS)
def test_a_harmless_catch_is_no_obstacle(on_bubblewrap, script):
    result = prove(on_bubblewrap, SOURCE, IMPORTS + script, {"prints": "1.0"})
    assert result.code == "reproduced", result.reason


def test_unittest_may_catch_what_the_repository_raised(on_bubblewrap):
    script = "class T(unittest.TestCase):\n    def test(self): lib.mean([])\nunittest.main()"
    assert prove(on_bubblewrap, SOURCE, IMPORTS + script, {"exits": 1}).code == "reproduced"
