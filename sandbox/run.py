"""What the harness saw in one run. These are facts in any language; `rule` judges them."""

from dataclasses import dataclass
from typing import Any, Literal

Limit = Literal["time", "memory", "processes", "disk", "output"]


@dataclass(frozen=True)
class Site:
    """A line of the repository."""

    path: str
    line: int


@dataclass(frozen=True)
class Raised:
    # Every name of the exception's own class, bare first. A base class is not among them.
    names: tuple[str, ...]
    message: str
    # The innermost line of the repository in the traceback, if it passes through any.
    site: Site | None = None
    by_probe: bool = False
    # Set when this exception, or one that led to it, is the sandbox's doing and not the code's.
    excuse: Literal["import", "metadata", "memory", "seal", "absent"] | None = None
    detail: str = ""
    # In a `test`: it is an assertion of the test's own that failed.
    assertion: bool = False
    # For an assertion on values that are no constants: its place in the test, and a digest of those values.
    check: str = ""
    compared: str = ""
    # For an assertion that fails by how it is written: what it does wrong, and the remedy.
    slip: str = ""
    # It is a panic, a sanitizer's report or a signal, and `names` are those of its kind.
    crash: bool = False
    # A cited line is on the crash's stack.
    through_cited: bool = False
    # How the probe brought the crash about by what it handed to the code, as the end of a sentence.
    misuse: str = ""
    # What to do if this crash earns nothing, where the usual advice does not fit.
    remedy: str = ""


@dataclass(frozen=True)
class Output:
    text: str = ""
    size: int = 0
    cut: bool = False


@dataclass(frozen=True)
class Run:
    # The exit status, or minus the number of the signal that ended the process.
    status: int
    cited_line_ran: bool
    stdout: Output = Output()
    stderr: Output = Output()
    limit: Limit | None = None
    # In a `test`: a failure with an excuse if there is one, or else the first failure.
    raised: Raised | None = None
    # In a `call` that returned: the value as JSON text, or else the name of a type in it that JSON does not have.
    returned: str | None = None
    not_json: str | None = None
    # In a `test`: how many tests ran to a verdict. Skipped ones do not count.
    tests: int = 0
    # An exception with an excuse that came out of the repository, and that the probe caught.
    caught: Raised | None = None
    # An exception of the probe's own, after the cited code ran, that the probe or a library caught.
    mistake: Raised | None = None
    # The probe ran off the end of its script.
    ran_to_end: bool = False
    # It ended through an exit in the repository, or one of its own whose status is no literal.
    computed_exit: bool = False
    # In a control: the exceptions that would have ended the probe, had it not been made to go on.
    # In a `test`, also when it is no control: every failure.
    passed_over: tuple[Raised, ...] = ()
    # Sanitizers' reports after which the process went on.
    survived: tuple[Raised, ...] = ()
    # At the timeout: the innermost line of the repository on the stack, unless the probe was in a loop of its own.
    stuck_at: Site | None = None
    # What the probe did to the code under test, as the end of a sentence.
    patched: str | None = None
    # The cited file, or another file of code, if the run changed it.
    changed: str | None = None
    # The file that was loaded under the cited module's name, if it is not the cited one.
    other_copy: str | None = None
    # The packages that were asked for and are not there, whether or not the run went on.
    not_found: tuple[str, ...] = ()
    seed: int = 0
    seconds: float = 0.0


def read_run(report: dict[str, Any]) -> Run:
    """Raises KeyError, TypeError or ValueError for a report of any other shape."""
    return Run(
        status=int(report["status"]),
        cited_line_ran=report["cited_line_ran"] is True,
        stdout=Output(**report["stdout"]),
        stderr=Output(**report["stderr"]),
        limit=report["limit"],
        raised=_raised(report["raised"]) if report["raised"] else None,
        returned=_optional(report.get("returned")),
        not_json=_optional(report.get("not_json")),
        tests=int(report.get("tests") or 0),
        caught=_raised(report["caught"]) if report["caught"] else None,
        mistake=_raised(report["mistake"]) if report["mistake"] else None,
        ran_to_end=report["ran_to_end"] is True,
        computed_exit=report["computed_exit"] is True,
        passed_over=tuple(map(_raised, report["passed_over"])),
        survived=tuple(map(_raised, report.get("survived", ()))),
        stuck_at=_site(report["stuck_at"]),
        patched=report["patched"],
        changed=_optional(report.get("changed")),
        other_copy=report["other_copy"],
        not_found=tuple(map(_storable, report.get("not_found") or ())),
        seed=int(report["seed"]),
        seconds=float(report["seconds"]),
    )


def _raised(report: dict[str, Any]) -> Raised:
    bare, *qualified = map(_storable, report["names"])
    return Raised(
        names=(bare, *qualified),
        message=_storable(report["message"]),
        site=_site(report["site"]),
        by_probe=report["by_probe"] is not False,
        excuse=report["excuse"],
        detail=_storable(report["detail"]),
        assertion=report.get("assertion") is True,
        check=_storable(report.get("check", "")),
        compared=_storable(report.get("compared", "")),
        slip=_storable(report.get("slip", "")),
        crash=report.get("crash") is True,
        through_cited=report.get("through_cited") is True,
        misuse=_storable(report.get("misuse", "")),
        remedy=_storable(report.get("remedy") or ""),
    )


def _site(report: list[Any] | None) -> Site | None:
    if report is None:
        return None
    path, line = report
    return Site(_storable(path), int(line))


def _optional(text: object) -> str | None:
    return None if text is None else _storable(text)


def _storable(text: object) -> str:
    return str(text).encode(errors="backslashreplace").decode()
