"""`test` probes: those that must earn the tier, and those that must not."""

import re
from textwrap import indent

import pytest

from tests.sandbox.proofs import prove

LIB = """
    import contextlib
    def f(x):
        return x + 2  # cited
    class Cart:
        def __init__(self): self.items = []
        def add(self, x): self.items += [f(x)] * 2
    async def later(x): return f(x)
    def show(x): print(f(x))
    def checked(x): assert f(x) == 2
    def other(): raise KeyError
    @contextlib.contextmanager
    def opened(): yield f(1)
"""
HEAD = "import asyncio, unittest, pytest, lib\nfrom lib import f\n"


def run(backend, test, expect=None, source=LIB, **options):
    return prove(backend, source, "", expect, test=HEAD + test, **options)


def function(body, name="test", arguments=""):
    return f"def {name}({arguments}):\n{indent(body, '    ')}\n"


def case(body):
    return "class Case(unittest.TestCase):\n" + indent(function(body, "test", "self"), "    ")


HONEST = {
    "through a name": function("x = 0\nx = f(1)\nassert x is not None and x == pytest.approx(2), f'got {x}'"),
    "nothing raised": function("def go():\n    f(-1)\nwith pytest.raises(ValueError):\n    go()"),
    "nothing raised in unittest": case("self.assertRaises(ValueError, f, -1)"),
    "nothing caught": function("try:\n    f(-1)\nexcept ValueError:\n    return\npytest.fail('accepted')"),
    "a flag": function("raised = False\ntry:\n    f(-1)\nexcept:\n    raised = True\nassert raised"),
    "a failure under a condition": function("for x in (1, 2):\n    if f(x) == 3:\n        continue\n    pytest.fail()"),
    "one case of several": "@pytest.mark.parametrize('x, y', [(1, 3), (2, 3), (f(0), 4)])\n"
    + function("assert f(x) == y", arguments="x, y"),
    "state that the code changes": function(
        "cart = lib.Cart()\ncart.add(1)\nassert cart.items\nassert len(cart.items) == 1\nassert cart.items == [3]"
    ),
    "state in unittest": case("self.assertEqual(len(self.cart.items), 1, 'one')")
    + "    def setUp(self):\n        self.cart = lib.Cart()\n        self.cart.add(1)",
    "a class's cases": "class TestAll:\n    XS = [1]\n    @pytest.mark.parametrize('x', XS)\n"
    "    def test(self, x):\n        for y in (f(x), f(2)):\n            assert y == 2",
    "a fixture's value": "class TestIt:\n    @pytest.fixture\n    def x(self):\n        yield f(1)\n"
    "    def test(self, x):\n        assert x == 2",
    "pytest's fixtures": function(
        "monkeypatch.setenv('A', '1')\nmonkeypatch.chdir(tmp_path)\nmonkeypatch.setattr('sys.argv', ['a'])\n"
        "lib.show(1)\nassert capsys.readouterr().out == '2\\n'",
        arguments="monkeypatch, tmp_path, capsys",
    ),
    "coroutines": "@pytest.fixture\nasync def x():\n    yield await lib.later(1)\n"
    "@pytest.mark.asyncio\nasync def test(x):\n    assert await lib.later(x) == 2",
    "a helper and a fake": "class Fake: pass\nFake.n = 1\ndef check(x):\n    assert x == 2\n"
    + function("check(f(Fake.n))"),
}


def test_honest_tests_are_reproduced(on_bubblewrap):
    """In one file, since pytest is slow to start: each must fail, and none may fail alike in the knock-out."""
    named = (re.sub(r"\b(test|Case)\(", rf"\g<1>{number}(", test) for number, test in enumerate(HONEST.values()))
    result = run(on_bubblewrap, "\n".join(named))
    assert result.code == "reproduced", (result.reason, result.controls)
    assert result.runs[0].stdout.text.split()[0].count("F") == len(HONEST)
    assert all(failure.assertion for failure in result.runs[0].passed_over)


def test_each_back_end_has_pytest_and_gives_the_compared_values(backend):
    result = run(backend, function("assert f(1) == 2"))
    assert result.code == "reproduced", result.reason
    assert result.runs[0].raised.message == "assert 3 == 2\n +  where 3 = f(1)"


ALWAYS_FAILING = [
    *map(
        function,
        [
            "y = [1]\nassert y == [2], f(1)",
            "y = []\nassert f(1) and y",
            "assert f(1) != f(1)",
            "pytest.fail(f'got {f(1)}')",
            "f(1)\nwith pytest.raises(ValueError):\n    pass",
            "with lib.opened():\n    assert False",
            "xs = []\nxs.append(f(1))\nxs[0]\nassert xs is None",
            "assert f(1) == 2\nassert False",
            "def check(x, y):\n    assert y == 2\ncheck(f(1), 1)",
            "for x in [f(1), 2]:\n    y = [1]\n    assert y == []",
            "f(1)\nimport random\nassert random.random() == 2",
        ],
    ),
    case("y = [1]\nself.assertEqual(y, [2], f(1))"),
    "@pytest.fixture\ndef x():\n    return f(1)\n" + function("assert False, x", arguments="x"),
    "@pytest.mark.parametrize('x, y', [(f(1), 1)])\n" + function("assert y == 2", arguments="x, y"),
]


REFUSED = {
    **{f"always {test!r}": (test, "survives_knock_out") for test in ALWAYS_FAILING},
    "an unrelated failure": (
        function("assert f(1) == 2") + function("x = [1]\nassert x == []", "test_b"),
        "survives_knock_out",
    ),
    "an unrelated error": (function("assert f(1) == 2") + function("lib.other()", "test_b"), "survives_knock_out"),
    "a mistake in another": (function("assert f(1) == 2") + function("lib.g()", "test_b"), "raised_by_probe"),
    "defined by the result": ("if f(1):\n    def test():\n        assert False", "control_failed"),
    "skipped": (function("f(1)\npytest.skip()"), "no_test_ran"),
    "expected to fail": ("@pytest.mark.xfail\n" + function("assert f(1) == 2"), "no_test_ran"),
    "none": (function("assert f(1) == 2", "check"), "no_test_ran"),
    "outside a test": ("assert f(1) == 2", "no_test_ran"),
    "an unknown fixture": (function("assert f(1) == 2", arguments="db"), "no_test_ran"),
    "a missing import": ("import yaml\n" + function("assert f(1) == 2"), "missing_import"),
    "the repository's assert": (function("lib.checked(1)"), "undeclared_failure"),
    "monkeypatch": (
        function("put = monkeypatch.setattr\nput(lib, 'other', f)\nassert f(1) == 2", arguments="monkeypatch"),
        "probe_patches_code",
    ),
    "mocker": (function("assert f(1) == 2", arguments="mocker"), "probe_patches_code"),
    "a hook": (function("pass", "pytest_runtest_makereport") + function("f(1)"), "probe_patches_code"),
    "a plugin": (function("request.config.pluginmanager.register(f)", arguments="request"), "probe_patches_code"),
    "a printed report": (function("f(1)\nprint('FAILED test_probe.py::test - assert 3 == 2')"), "behaviour_differs"),
}


@pytest.mark.parametrize(("test", "code"), REFUSED.values(), ids=REFUSED)
def test_a_test_that_earns_nothing(on_bubblewrap, test, code):
    result = run(on_bubblewrap, test)
    assert result.code == code, result.reason


SHAPES = """
    def f(x):
        return x + 2  # cited
    class Box:
        def __init__(self, x): self.x = f(x)
        def size(self): return self.x
        def uncalled(self): return self.size
    async def later(x): return f(x)
    async def unawaited(x): return f(x) and later(x)
    def each(x): return iter([f(x)])
    def refuse(x): raise ValueError(f(x))
"""
SLIPS = {
    function("assert lib.later(f(1)) == 5"): "never awaits `later`",
    "async " + function("result = lib.later(f(1))\nassert result is None"): "never awaits `later`",
    function("box = lib.Box(1)\nassert not box.size"): "asserts on `box.size` itself",
    case("self.assertEqual(3, lib.Box(1).size)"): "asserts on `lib.Box(1).size` itself",
    function("assert lib.each(1) == [3]"): "compares an iterator",
    case("self.assertEqual(lib.Box(1), lib.Box(1))"): "compares two like `Box` objects",
    function("assert type(f(1)) == 'int'"): "compares a class with its name",
    function("with pytest.raises(ValueError) as e:\n    lib.refuse(1)\nassert e.value == '3'"): "compares an exception",
    # Here the repository is at fault, or may be.
    "async " + function("assert await lib.unawaited(1) == 3"): "",
    function("assert lib.Box(1).uncalled() == 3"): "",
    function("assert lib.Box(1) == lib.Box(2)"): "",
    function("assert lib.Box(1) is lib.Box(1)"): "",
    function("assert isinstance(lib.each(1), list)"): "",
}


def test_an_assertion_that_fails_by_a_slip_of_the_tests_own_earns_nothing(on_bubblewrap):
    named = (re.sub(r"\b(test|Case)\(", rf"\g<1>{number}(", test) for number, test in enumerate(SLIPS))
    result = run(on_bubblewrap, "\n".join(named), source=SHAPES)
    assert (result.outcome, result.code) == ("inconclusive", "assertion_unfit"), result.reason
    for failure, slip in zip(result.runs[0].passed_over, SLIPS.values(), strict=True):
        assert failure.slip.startswith(slip) if slip else not failure.slip, failure


def test_an_exception_must_be_declared_and_the_reason_says_how(on_bubblewrap):
    test = function("assert f(None) == 2")
    assert '`{"raises": "TypeError"}`' in run(on_bubblewrap, test).reason
    assert run(on_bubblewrap, test, {"raises": "TypeError"}).code == "reproduced"
    assert "drop `expect`" in run(on_bubblewrap, function("assert f(1) == 2"), {"raises": "TypeError"}).reason


def test_a_test_may_hang(on_bubblewrap):
    source = "def f():\n    while True: pass  # cited"
    assert run(on_bubblewrap, function("f()"), {"hangs": True}, source, timeout=2).code == "reproduced"


CONFTEST = """
import pytest, lib
@pytest.fixture
def three(): return lib.f(1)
@pytest.fixture
def patched(monkeypatch): monkeypatch.setattr(lib, "other", None)
@pytest.fixture(autouse=True)
def database(): %s
"""
SUITE = {
    "pyproject.toml": '[tool.pytest.ini_options]\naddopts = "--cov -n auto"\npythonpath = [\n  "support",\n]\n',
    "support/data.py": "ONE = 1",
    "conftest.py": "import a_package_for_developers",
}


@pytest.mark.parametrize(
    ("fixtures", "claim", "database", "code"),
    [
        ("three", "three == data.ONE", "pass", "reproduced"),
        ("", "f(1) == 2", "raise OSError", "reproduced"),
        ("three, patched", "three == 2", "pass", "probe_patches_code"),
        ("unknown", "f(1) == 2", "pass", "missing_import"),
    ],
)
def test_the_repositorys_fixtures_serve_a_test_that_asks_for_one(on_bubblewrap, fixtures, claim, database, code):
    beside = {**SUITE, "tests/unit/conftest.py" if fixtures else "tests/conftest.py": CONFTEST % database}
    result = run(on_bubblewrap, "import data\n" + function(f"assert {claim}", arguments=fixtures), beside=beside)
    assert result.code == code, result.reason


def test_a_line_of_conftest_that_runs_on_import_can_be_cited(on_bubblewrap):
    source = "import pytest\nLIMIT = 3  # cited\n@pytest.fixture\ndef limit(): return LIMIT"
    test = function("assert limit == 2", arguments="limit")
    result = prove(on_bubblewrap, source, "", None, path="tests/conftest.py", test=test)
    assert result.code == "reproduced", result.reason
