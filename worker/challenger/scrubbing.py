"""The endpoint's text without the operator's credentials. Servers echo a key, whole or partly starred."""

import re
from base64 import b64encode
from urllib.parse import unquote, urlsplit

from worker.challenger.settings import ChallengerSettings
from worker.model.result import MASK

_WORD = re.compile(r"""[^\s"'`]+""")
_LEFT_OUT = re.compile(r"\*\*|\.\.\.|…|••|xxx", re.IGNORECASE)
# So much of a credential is hidden wherever it stands, and so much of either end beside stars.
_PART, _END = 12, 4
# What is shorter may be a stand-in such as `none`, and is hidden only as a whole word.
_SHORT = 8


class Scrubber:
    def __init__(self, settings: ChallengerSettings) -> None:
        url = urlsplit(settings.url or "")
        user = url.netloc.rpartition("@")[0]
        given = [user, url.password or "", b64encode(unquote(user).encode()).decode(), url.query]
        given += (value for pair in url.query.split("&") if len(value := pair.partition("=")[2]) >= _SHORT)
        given += [*map(unquote, given), settings.key.get_secret_value() if settings.key else ""]
        self.credentials = {each for each in given if len(each) >= _END}
        self._parts = {each[at : at + _PART] for each in self.credentials for at in range(len(each) - _PART + 1)}
        self._ends = {end for each in self.credentials for end in (each[:_END], each[-_END:])}

    def text(self, text: str) -> str:
        for credential in sorted(self.credentials, key=len, reverse=True):
            edge = r"\b" * (len(credential) < _SHORT and credential.isalnum())
            text = re.sub(f"{edge}{re.escape(credential)}{edge}", MASK, text)
        return _WORD.sub(lambda word: MASK if self._gives_away(word[0]) else word[0], text)

    def line(self, text: object, most: int) -> str | None:
        """As one line that can be stored and shown; None for what is no text."""
        if not isinstance(text, str):
            return None
        said = self.text(" ".join(text.replace("\0", "").encode(errors="replace").decode().split()))
        return (f"{said[:most]}…" if len(said) > most else said) or None

    def _gives_away(self, word: str) -> bool:
        if _LEFT_OUT.search(word) and any(end in word for end in self._ends):
            return True
        return any(word[at : at + _PART] in self._parts for at in range(len(word) - _PART + 1))
