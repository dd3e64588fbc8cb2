"""Tolerant reading of JSON that others wrote: a field of the wrong type reads as a missing one."""

from typing import Any


def mapping(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def sequence(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def text(value: object) -> str:
    return value if isinstance(value, str) else ""


def whole_number(value: object) -> int | None:
    """Also `12.0` and `"12"`, which scripts that convert a scanner's output to SARIF write."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else None
    if isinstance(value, str):
        return int(value) if value.isdecimal() and len(value) < 10 else None
    return value if type(value) is int else None


def item(values: object, index: object) -> dict[str, Any]:
    """The object at a SARIF array index, where -1 means "none" and not "the last"."""
    entries = sequence(values)
    return mapping(entries[index]) if type(index) is int and 0 <= index < len(entries) else {}


def printable(value: str, limit: int = 200) -> str:
    """One capped line that is safe in a terminal and a database: no control characters, no lone surrogates."""
    if len(value) > limit:
        value = value[: limit - 1] + "…"
    if value.isprintable():
        return value
    return " ".join("".join(char if char.isprintable() else " " for char in value).split())
