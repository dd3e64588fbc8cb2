"""The operator's choice of endpoint and budget, from the environment. No submission or repository has a say."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from worker.model.environment import read_environment
from worker.model.errors import BadInput

_PREFIX = "PROOFTIER_CHALLENGER_"


def _address(url: str) -> str:
    url = url.strip()
    try:
        parts = urlsplit(url)
        # An `@` further on is a password with a `/` or `#` in it, whose start would pass for the host.
        fits = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        fits = fits and "@" not in parts.path + parts.fragment
    except ValueError:
        fits = False
    if not fits or " " in url or not url.isprintable():
        raise ValueError("it should be an http or https URL, such as http://127.0.0.1:8080/v1")
    return url


def _name(model: str) -> str:
    if not (model.strip() and model.strip().isprintable()):
        raise ValueError("it should be the model's name, on one line")
    return model.strip()


def _header_value(key: SecretStr) -> SecretStr:
    text = key.get_secret_value().strip().removeprefix("\ufeff")
    if not (text and text.isascii() and text.isprintable()) or " " in text:
        raise ValueError("it should be the key alone, in ASCII with no space")
    return SecretStr(text)


class ChallengerSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=_PREFIX, env_ignore_empty=True, frozen=True, hide_input_in_errors=True)

    # With none, the challenger is off.
    url: Annotated[str, AfterValidator(_address)] | None = Field(None, repr=False)
    model: Annotated[str, AfterValidator(_name)] | None = None
    key: Annotated[SecretStr, AfterValidator(_header_value)] | None = None
    # The budget of one review.
    calls: int = Field(20, ge=1)
    tokens: int = Field(200_000, ge=1)
    # The limits of one call.
    reply_tokens: int = Field(4000, ge=1)
    timeout_seconds: float = Field(120, gt=0, le=3600)
    # How often a call is made again after a passing fault, and the first wait. Each further one is twice as long.
    retries: int = Field(2, ge=0, le=10)
    retry_seconds: float = Field(1, ge=0, le=60)
    # The code that is shown for one finding: lines on each side of its anchor, and bytes in all.
    window_lines: int = Field(20, ge=0, le=1000)
    window_bytes: int = Field(6000, ge=200, le=200_000)
    # How often one finding's probe may be repaired.
    repairs: int = Field(2, ge=0, le=10)

    @property
    def host(self) -> str:
        """All of the URL that may be shown."""
        parts = urlsplit(self.url or "")
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"


def read_challenger_settings(url: str | None = None, model: str | None = None) -> ChallengerSettings:
    given = {name: value for name, value in (("url", url), ("model", model)) if value is not None}
    settings = read_environment(ChallengerSettings, **given)
    if settings.url and not settings.model:
        raise BadInput(
            "bad_setting",
            f"The challenger has a URL and no model; set {_PREFIX}MODEL, or give `check` a `--challenger-model`.",
        )
    return settings
