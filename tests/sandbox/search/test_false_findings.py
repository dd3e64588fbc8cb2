"""Exceptions that can be had, and that prove nothing."""

import pytest

from tests.sandbox.search.searches import BRIEF, script_of, searched

TABLE = "TABLE = {'a': 1}\n"
MEANT = {
    "a raise": ("def f(n: int):\n    if n < 1:\n        raise ValueError(n)  # cited", "ValueError"),
    "an assert": ("def f(n: int):\n    assert n > 0  # cited", "AssertionError"),
    "a helper's raise": ("def _no(n):\n    raise ValueError\ndef f(n: int):\n    return _no(n)  # cited", "ValueError"),
    "a re-raise": (
        "def f(n: str):\n    try:\n        return int(n)  # cited\n    except ValueError:\n        raise",
        "ValueError",
    ),
    "a bare check": ("def f(n: str):\n    int(n)  # cited\n    return n", "ValueError"),
    "a docstring": ('def f(n: str):\n    """Raises ValueError."""\n    return int(n)  # cited', "ValueError"),
    "a condition": ('def f(n: int):\n    """`n` must be positive."""\n    return 1 / n  # cited', "ZeroDivisionError"),
    "a range": ('def f(n: int):\n    """:param n: From 0 to 2."""\n    return "abc"[n]  # cited', "IndexError"),
    "alternatives": (
        TABLE + 'def f(k: str):\n    """:param k: One of "a" or "A"."""\n    return TABLE[k.lower()]  # cited',
        "KeyError",
    ),
    "an exit": ("import sys\ndef f(n: int):\n    sys.exit(n)  # cited", "SystemExit"),
    "a protocol": (
        TABLE + "class A:\n    def __getitem__(self, k: str):\n        return TABLE[k]  # cited",
        "KeyError",
    ),
    "a test": (
        {
            "lib.py": TABLE + "def f(k: str):\n    return TABLE[k]  # cited",
            "test_lib.py": "import lib, pytest\nwith pytest.raises(KeyError):\n    lib.f('b')",
        },
        "KeyError",
    ),
    "types that no caller mixes": (
        {"lib.py": "def f(a, b):\n    return a + b  # cited", "test_lib.py": "from lib import f\nf(1, 2)\nf('a', 'b')"},
        "TypeError",
    ),
    "a template": ("def f(n: int, format='%d'):\n    return format % n  # cited", "TypeError"),
    "an option that callers always add": (
        {
            "lib.py": "def f(rows, key=None):\n    return max(rows, key=key)  # cited",
            "test_lib.py": "from lib import f\nf([1, 2])\nf([{'a': 1}, {'a': 2}], key=len)",
        },
        "TypeError",
    ),
    "an option that cannot be read": (
        {
            "lib.py": "def f(x, rank=int):\n    return rank(x) if rank is not int else x - 1  # cited",
            "test_lib.py": "import other\nfrom lib import f\nf('a', other.rank)",
        },
        "TypeError",
    ),
    "a callback": (
        {
            "lib.py": "def f(g, x):\n    return g(x)  # cited",
            "test_lib.py": "from lib import f\nf(lambda x: x[0], 'a')",
        },
        "IndexError",
    ),
    "a callback in C": (
        {"lib.py": "def f(g, x):\n    return g(x)  # cited", "test_lib.py": "from lib import f\nf(int, '1')"},
        "ValueError",
    ),
}


@pytest.mark.parametrize(("files", "raises"), MEANT.values(), ids=MEANT)
def test_an_exception_is_excused_by(on_bubblewrap, files, raises):
    proof = searched(on_bubblewrap, files, raises, seconds=BRIEF)
    assert (proof.outcome, proof.code) == ("inconclusive", "search_on_purpose")


NEVER = {
    "a later line": ("def f(text: str):\n    text = text.strip()  # cited\n    return text[0]", "IndexError"),
    "None": ("def f(text: str):\n    return text.upper()  # cited", "AttributeError"),
    "an item's type": ("def f(sizes: list[int]):\n    return sum(sizes)  # cited", "TypeError"),
    "items of no type": ("def f(rows: list):\n    return [row[0] for row in rows]  # cited", "IndexError"),
    "a type variable": (
        "from typing import AnyStr\ndef f(a: AnyStr, b: AnyStr):\n    return a + b  # cited",
        "TypeError",
    ),
    "a required key": (
        "from typing import TypedDict\nclass A(TypedDict):\n    n: int\ndef f(a: A):\n    return a['n']  # cited",
        "KeyError",
    ),
    "a base class": (
        "class Shape:\n    def area(self):\n        return self.side**2  # cited\nclass Square(Shape):\n    side = 1",
        "AttributeError",
    ),
    "a caller's None that is kept away": (
        "def f(text):\n    return text.upper()  # cited\ndef g(text: 'str | None'):\n    return text and f(text)",
        "AttributeError",
    ),
}


@pytest.mark.parametrize(("source", "raises"), NEVER.values(), ids=NEVER)
def test_correct_code_is_not_broken_by(on_bubblewrap, source, raises):
    proof = searched(on_bubblewrap, source, raises, seconds=BRIEF)
    assert (proof.outcome, proof.code) == ("inconclusive", "search_not_raised")
    assert proof.evidence()["search"]["reached"] > 0


def test_a_fault_in_the_making_of_a_refusal_is_no_refusal(on_bubblewrap):
    source = "def f(text: str):\n    if len(text) < 3:\n        raise ValueError(text[0])  # cited"
    assert script_of(searched(on_bubblewrap, source, "IndexError")).endswith("f('')")


def test_an_input_that_fails_the_rules_is_inconclusive(on_bubblewrap):
    source = "import os\ndef f():\n    return 1 / (os.environ['PYTHONHASHSEED'] != '1')  # cited"
    proof = searched(on_bubblewrap, source, "ZeroDivisionError")
    assert (proof.outcome, proof.code) == ("inconclusive", "search_unconfirmed")
