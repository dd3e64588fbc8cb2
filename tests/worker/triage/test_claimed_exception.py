import pytest

from worker.triage.claimed import claimed_exception


@pytest.mark.parametrize(
    ("title", "body", "name"),
    [
        ("This raises IndexError on an empty name", None, "IndexError"),
        ("IndexError", None, "IndexError"),
        ("`KeyError` when the header is absent", "It should raise ValueError.", "KeyError"),
        ("Possible ZeroDivisionError", None, "ZeroDivisionError"),
        ("Unhandled json.JSONDecodeError", None, "JSONDecodeError"),
        ("Does not catch StopIteration", None, "StopIteration"),
        ("Raises TypeError instead of ValueError", None, "TypeError"),
        ("A bad pattern", "An open bracket makes it crash with re.error.", "re.error"),
        ("Empty input", "With no rows:\n\nIndexError: list index out of range", "IndexError"),
    ],
)
def test_the_exception_that_a_finding_says_is_raised(title, body, name):
    assert claimed_exception(title, body) == name


@pytest.mark.parametrize(
    "title",
    [
        "An empty cart divides by zero",
        "Should raise ValueError for a negative size",
        "Does not raise KeyError",
        "Swallows KeyError when the file is missing",
        "Catching OSError hides failures",
        "Typo in KeyError message",
        "The docstring says that it raises KeyError",
        "Raises KeyError or IndexError",
        "Raises a bare Exception",
        "Fails with AssertionError",
        None,
    ],
)
def test_one_that_is_wished_for_denied_handled_or_among_several_is_none(title):
    assert claimed_exception(title, None) is None
