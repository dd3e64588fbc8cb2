"""Runs that say nothing about the code. Part of the rule, and as pure."""

from sandbox.fault import brief
from sandbox.probe import Expectation, Hangs, Prints
from sandbox.ruling import Ruling, doubt
from sandbox.run import Raised, Run
from sandbox.wording import at, observed

_LIMITS = {
    "time": ("timed_out", "raise `timeout`, or expect `hangs`"),
    "memory": ("out_of_memory", "use a smaller input"),
    "processes": ("too_many_processes", "start fewer"),
    "disk": ("scratch_full", "write less"),
    "output": ("too_much_output", "print less"),
}
_SIGKILL = 9


def hindered(expect: Expectation, run: Run) -> Ruling | None:
    """A run says nothing about the code if the probe changed that code or the sandbox got in its way."""
    if run.patched:
        return doubt(
            "probe_patches_code",
            f"The probe {brief(run.patched)}, which changes the code under test; pass plain objects as fakes in "
            "the call's arguments instead.",
        )
    if run.changed:
        reason = f"The run changed {brief(run.changed)}, so it shows nothing about the code as it is"
        return doubt("source_changed", f"{reason}; have it write to a copy under /tmp.")
    if run.limit and not (run.limit == "time" and isinstance(expect, Hangs)):
        code, remedy = _LIMITS[run.limit]
        return doubt(code, f"The probe {observed(run)}; {remedy}.")
    if run.status == -_SIGKILL and not run.limit:
        return doubt("killed", "The probe was killed, most likely for want of memory; use a smaller input.")
    if isinstance(expect, Prints) and run.stdout.cut:
        return doubt("too_much_output", "The probe's output was cut, so it cannot be compared; print less.")
    return _excused(run.raised) or _excused(run.caught)


def _excused(raised: Raised | None) -> Ruling | None:
    if raised and raised.excuse == "memory":
        return doubt("out_of_memory", "The probe ran out of memory; use a smaller input.")
    if raised and raised.excuse == "import" and raised.detail.startswith(".") and raised.site and not raised.by_probe:
        lack = f"The source lacks `{brief(raised.detail)}`, which is imported{at(raised.site)}"
        return doubt("missing_import", f"{lack}; if a build generates it, call code that does without it.")
    if raised and raised.excuse == "import":
        return doubt(
            "missing_import",
            f"The sandbox could not import `{brief(raised.detail)}`, so check that name and `workdir`.",
        )
    if raised and raised.excuse == "metadata":
        return doubt(
            "missing_import",
            f"The code asks for the installed metadata of `{brief(raised.detail)}`, which the source does not have "
            "until it is installed, so load the cited file by its path, or have the probe put a `.dist-info` folder "
            "under /tmp and on `sys.path`.",
        )
    if raised and raised.excuse == "absent":
        return doubt(
            "stopped_by_seal",
            f"The code needs {brief(raised.detail)}, which the sandbox lacks; pass a stand-in as an argument, or "
            "call code that does without it.",
        )
    if raised and raised.excuse == "seal":
        return doubt(
            "stopped_by_seal",
            f"The seal stopped the probe ({brief(raised.detail)});"
            " use no network, and write only under /tmp or in the source.",
        )
    return None
