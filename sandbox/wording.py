"""Runs and expectations in words, to follow "the probe"."""

import json

from sandbox import limits
from sandbox.fault import brief
from sandbox.probe import Crashes, Exits, Expectation, Fails, Prints, Raises, Returns
from sandbox.run import Limit, Raised, Run, Site

_LIMITS: dict[Limit, str] = {
    "time": "was still running at its timeout",
    "memory": f"ran out of memory ({limits.MEMORY_BYTES // 1024**2} MiB)",
    "processes": f"started more than {limits.PROCESSES} processes and threads",
    "disk": f"filled its scratch space ({limits.SCRATCH_BYTES // 1024**2} MiB, {limits.SCRATCH_FILES:,} files)",
    "output": f"printed more than {limits.OUTPUT_BYTES // 1024**2} MiB and was stopped",
}


def observed(run: Run) -> str:
    if run.limit:
        return _LIMITS[run.limit] + at(run.stuck_at)
    if run.raised and run.raised.assertion:
        return "failed an assertion" + (f" ({brief(run.raised.message, 100)})" if run.raised.message else "")
    if run.raised:
        return f"{'crashed with' if run.raised.crash else 'raised'} {named(run.raised)}{at(run.raised.site)}"
    if run.status < 0:
        return f"was ended by signal {-run.status}"
    if run.status > 0:
        return f"exited with status {run.status}"
    if run.returned is not None:
        return f"returned `{brief(run.returned, 100)}`"
    if run.not_json:
        return f"returned a value of type {brief(run.not_json)}"
    if run.tests:
        return "passed"
    return _printed(run.stdout.text)


def expected(expect: Expectation) -> str:
    match expect:
        case Raises(name, message):
            return f"raise {name}" + (f" with `{brief(message, 100)}`" if message else "")
        case Crashes(kind):
            return f"crash with `{brief(kind, 100)}`"
        case Prints(text):
            return f"print `{brief(text, 100)}`" if text else "print nothing"
        case Returns(value):
            return f"return `{brief(json.dumps(value, ensure_ascii=False), 100)}`"
        case Fails():
            return "fail an assertion"
        case Exits(status):
            return f"exit with status {status}"
        case _:
            return "hang"


def named(raised: Raised) -> str:
    return brief(raised.names[0]) + (f" ({brief(raised.message, 100)})" if raised.message else "")


def at(site: Site | None) -> str:
    return f" at {brief(site.path)}:{site.line}" if site else ""


def _printed(text: str) -> str:
    return f"printed `{brief(text, 100)}`" if text.strip() else "ended normally and printed nothing"
