"""A probe as a finding gives it, read tolerantly into what prooftier can run."""

import math
import posixpath
from collections.abc import Callable
from dataclasses import dataclass

from sandbox.languages.names import LANGUAGE_BY_SPELLING, LANGUAGE_BY_SUFFIX, RUNNABLE

MAX_SCRIPT_BYTES = 64 * 1024
MAX_EXPECTED_BYTES = 32 * 1024
DEFAULT_TIMEOUT = 10.0
MIN_TIMEOUT = 0.1
MAX_TIMEOUT = 120.0
# Below this, a slow import on a busy machine would pass for a hang.
MIN_HANG_TIMEOUT = 2.0

_FORMS = ("script", "call", "test")
_FIELDS = {*_FORMS, "args", "kwargs", "sources", "expect", "language", "timeout", "workdir"}
_KINDS = ("raises", "prints", "exits", "hangs", "returns", "crashes")


@dataclass(frozen=True)
class Raises:
    raises: str
    message: str | None = None


@dataclass(frozen=True)
class Prints:
    prints: str


@dataclass(frozen=True)
class Exits:
    exits: int


@dataclass(frozen=True)
class Hangs:
    hangs: bool = True


Expectation = Raises | Prints | Exits | Hangs


@dataclass(frozen=True)
class Probe:
    script: str
    expect: Expectation
    language: str = "python"
    timeout: float = DEFAULT_TIMEOUT
    workdir: str = "."
    warnings: tuple[str, ...] = ()

    def as_json(self) -> dict[str, object]:
        """The probe as it is run, in a form that `read_probe` reads back."""
        return {
            "script": self.script,
            "expect": {key: value for key, value in vars(self.expect).items() if value is not None},
            "language": self.language,
            "timeout": self.timeout,
            "workdir": self.workdir,
        }


@dataclass(frozen=True)
class Unreadable:
    """Why a probe cannot be run. Its outcome is `not_run`."""

    code: str
    reason: str


def read_probe(raw: object, cited_path: str) -> Probe | Unreadable:
    if not isinstance(raw, dict):
        return _malformed("The probe must be an object with `script` and `expect`.")
    fields = _present(raw)
    warnings = [_left_out("probe", name) for name in fields if name not in _FIELDS]
    script = _script(fields)
    if isinstance(script, Unreadable):
        return script
    language = _language(fields.get("language"), cited_path)
    if isinstance(language, Unreadable):
        return language
    expect = _expectation(fields.get("expect"), warnings.append)
    if isinstance(expect, Unreadable):
        return expect
    workdir = _workdir(fields.get("workdir", "."))
    if isinstance(workdir, Unreadable):
        return workdir
    timeout = _timeout(fields.get("timeout", DEFAULT_TIMEOUT), expect, warnings.append)
    return Probe(script, expect, language, timeout, workdir, tuple(warnings))


def _malformed(reason: str) -> Unreadable:
    return Unreadable("probe_unreadable", reason)


def _present(raw: dict[object, object]) -> dict[str, object]:
    return {str(name).strip().lower(): value for name, value in raw.items() if value is not None}


def _left_out(parent: str, name: str) -> str:
    why = "only the operator chooses an image" if name == "image" else "it is not a known field"
    return f"`{parent}.{ascii(name[:60])[1:-1]}` was left out: {why}."


def _text(value: object) -> str | None:
    """JSON can spell a NUL or half a surrogate pair, which no program, path or database column can hold."""
    if not isinstance(value, str) or "\0" in value or value.encode(errors="ignore").decode() != value:
        return None
    return value.replace("\r\n", "\n")


def _number(value: object) -> float | None:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return number if math.isfinite(number) else None


def _script(fields: dict[str, object]) -> str | Unreadable:
    forms = [form for form in _FORMS if fields.get(form, "") != ""]
    if len(forms) > 1:
        return _malformed(f"The probe has both `{forms[0]}` and `{forms[1]}`; give one.")
    if not forms:
        return Unreadable("script_missing", "The probe has no `script`; add a program that calls the cited code.")
    if forms != ["script"]:
        return Unreadable("form_unsupported", f"This version runs no `{forms[0]}` probes; write it as a `script`.")
    script = _text(fields["script"])
    if script is None or not script.strip():
        return _malformed("The probe's `script` must be the text of a program.")
    if len(script.encode()) > MAX_SCRIPT_BYTES:
        return Unreadable("probe_too_large", f"The script is over {MAX_SCRIPT_BYTES // 1024} KiB; shorten it.")
    return script.removeprefix("\ufeff")


def _language(named: object, cited_path: str) -> str | Unreadable:
    if named is None or named == "":
        language = LANGUAGE_BY_SUFFIX.get(posixpath.splitext(cited_path)[1].lower())
    else:
        language = LANGUAGE_BY_SPELLING.get(str(named).strip().lower())
    if language in RUNNABLE:
        return language
    runnable = ", ".join(RUNNABLE)
    if language is None:
        return Unreadable("language_unsupported", f"The probe's language is not known; set `language` to {runnable}.")
    return Unreadable("language_unsupported", f"This version runs no {language} probes, only {runnable}.")


def _expectation(raw: object, warn: Callable[[str], None]) -> Expectation | Unreadable:
    fields = _present(raw) if isinstance(raw, dict) else {}
    if str(fields.get("hangs")).lower() == "false":
        del fields["hangs"]
    kinds = [kind for kind in _KINDS if kind in fields]
    if len(kinds) != 1:
        return _malformed("The probe's `expect` must have exactly one of `raises`, `prints`, `exits` and `hangs`.")
    kind, value = kinds[0], fields.pop(kinds[0])
    message = fields.pop("message", None) if kind == "raises" else None
    for name in fields:
        warn(_left_out("probe.expect", name))
    if kind == "raises":
        return _raises(value, message)
    if kind == "prints":
        return _prints(value)
    if kind == "exits":
        status = _number(value)
        if status is None or not status.is_integer() or not 0 <= status <= 255:
            return _malformed("`expect.exits` must be a whole number from 0 to 255.")
        return Exits(int(status))
    if kind == "hangs":
        return Hangs() if str(value).lower() == "true" else _malformed("`expect.hangs` must be true.")
    return Unreadable(
        "expectation_unsupported", f"This version cannot judge `{kind}`; expect `raises`, `prints`, `exits` or `hangs`."
    )


def _raises(value: object, message: object) -> Raises | Unreadable:
    name = (_text(value) or "").strip()
    if len(name) > 200 or not all(part.isidentifier() for part in name.split(".")):
        return _malformed("`expect.raises` must be a name such as `IndexError`; the text goes in `message`.")
    if message is None:
        return Raises(name)
    # A malformed message is not simply left out: that would weaken the claim that gets proved.
    text = _text(str(message) if type(message) is int else message)
    if text is None or len(text) > 1000:
        return _malformed("`expect.message` must be text of at most 1,000 characters.")
    return Raises(name, text or None)


def _prints(value: object) -> Prints | Unreadable:
    text = _text(str(value) if type(value) in (int, float) else value)
    if text is None:
        return _malformed("`expect.prints` must be the text that the probe prints.")
    if len(text.encode()) > MAX_EXPECTED_BYTES:
        return Unreadable("probe_too_large", f"`expect.prints` is over {MAX_EXPECTED_BYTES // 1024} KiB; print less.")
    return Prints(text.strip())


def _workdir(value: object) -> str | Unreadable:
    text = _text(value)
    folder = posixpath.normpath(text.replace("\\", "/")) if text is not None else "/"
    if folder.split("/")[0] in ("", "..") or len(folder) > 1000:
        return _malformed("The probe's `workdir` must be a folder of the repository, relative to its root.")
    return folder


def _timeout(value: object, expect: Expectation, warn: Callable[[str], None]) -> float:
    asked = _number(value)
    if asked is None or asked <= 0:
        warn(f"`probe.timeout` is not a positive number of seconds; {DEFAULT_TIMEOUT:g} is used.")
        return DEFAULT_TIMEOUT
    least = MIN_HANG_TIMEOUT if isinstance(expect, Hangs) else MIN_TIMEOUT
    timeout = min(max(asked, least), MAX_TIMEOUT)
    if timeout != asked:
        warn(f"`probe.timeout` must be from {least:g} to {MAX_TIMEOUT:g} seconds; {timeout:g} is used.")
    return timeout
