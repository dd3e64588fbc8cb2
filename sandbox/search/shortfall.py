"""Why a search found nothing: a code, and a sentence that names the cause."""

from sandbox.fault import brief
from sandbox.place import Place
from sandbox.probe import Probe, Raises
from sandbox.search.report import Report


def shortfall(report: Report, place: Place, probe: Probe) -> tuple[str, str]:
    name = brief(probe.expect.raises) if isinstance(probe.expect, Raises) else "the exception"
    path, lines = brief(place.path), place.lines
    stopped = f"passed the limit on {report.limit}" if report.limit else "ended the process"
    if report.stage == "import" and report.missing:
        return "missing_import", f"The sandbox could not import `{report.missing}`, which {path} needs."
    if report.stage == "import":
        cause = report.error or f"that {stopped}"
        return "search_import_failed", f"The search could not import {path} ({cause}); write a `script` that loads it."
    if report.excused:
        return (
            "search_on_purpose",
            f"{name} came through {lines}, but {report.excuse or 'the code means it to'}, so it proves nothing; if it "
            "is a defect all the same, write a `script`.",
        )
    if report.stage != "done":
        cause = f"({report.error})" if report.error else f"when the code {stopped}"
        return "search_stopped", f"The search stopped after {_calls(report.calls)} {cause}; write a `script`."
    if report.reached:
        return (
            "search_not_raised",
            f"The search ran {lines} in {report.reached:,} of {_calls(report.calls)} with fair arguments, and no "
            f"{name} came through; if you know an input, put it in the finding or in a `script`.",
        )
    if report.lack:
        return (
            "search_no_types",
            f"No annotation, default, docstring or caller shows {report.lack}, so no input is known to be fair; "
            "annotate it with a concrete type, show one in a test, or write a `script`.",
        )
    if report.hollow:
        return (
            "search_no_types",
            f"No annotation, docstring or caller shows {report.hollow}, and with it empty the search did not reach "
            f"{lines}; annotate its items, or write a `script`.",
        )
    if not report.public:
        cause = f"No public function leads to `{report.function}`" if report.function else f"No function holds {lines}"
        return "search_no_caller", f"{cause}, so the search has nothing to call; write a `script`."
    through = f" of `{report.entries[0]}`{' and others' * (len(report.entries) > 1)}" if report.entries else ""
    return (
        "search_not_reached",
        f"The search did not reach {lines} in {_calls(report.calls)}{through}; if you know an input, put it in the "
        "finding or in a `script`.",
    )


def _calls(count: int) -> str:
    return f"{count:,} call{'s' * (count != 1)}"
