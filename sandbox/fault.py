"""The one exception of this package. `reproduce` turns it into an outcome, so callers never see it."""


class Fault(Exception):
    """The probe could not be run to the end. With `retry`, the same job may well succeed next time."""

    def __init__(self, code: str, reason: str, *, retry: bool = False, missing: str | None = None) -> None:
        super().__init__(reason)
        self.code, self.reason, self.retry = code, reason, retry
        # What could not be imported.
        self.missing = missing


def brief(text: object, limit: int = 160) -> str:
    """Untrusted text as part of a sentence: one line, with nothing that a terminal would act on."""
    line = "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text).strip()[: limit + 1])
    return line if len(line) <= limit else line[:limit] + "..."
