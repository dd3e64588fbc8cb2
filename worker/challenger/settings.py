"""The operator's choice of endpoint and budget, from the environment. No submission or repository has a say."""

from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict


class ChallengerSettings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="PROOFTIER_CHALLENGER_", env_ignore_empty=True, frozen=True)

    # With none, the challenger is off.
    url: str | None = None
    model: str | None = None
    key: SecretStr | None = None
    # The budget of one review.
    calls: int = Field(20, ge=1)
    tokens: int = Field(200_000, ge=1)


def read_challenger_settings() -> ChallengerSettings:
    return ChallengerSettings()
