"""Settings from the environment, with errors that name the variable."""

import os
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from worker.model.errors import BadInput

_Read = TypeVar("_Read", bound=BaseSettings)


def _default_data() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "prooftier"


class DataSettings(BaseSettings):
    """Apart from the service's other settings, which load SQLAlchemy."""

    model_config = SettingsConfigDict(env_prefix="PROOFTIER_", env_ignore_empty=True, frozen=True)

    data: Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())] = Field(
        default_factory=_default_data
    )


def read_environment(kind: type[_Read], **given: Any) -> _Read:
    """What is given outranks the environment."""
    try:
        return kind(**given)
    except ValidationError as error:
        # Never the value: a URL may hold a password.
        fault = error.errors()[0]
        name = f"{kind.model_config['env_prefix']}{str(fault['loc'][0]).upper()}"
        said = fault["msg"].removeprefix("Value error, ")
        raise BadInput("bad_setting", f"{name} is malformed ({said}); correct it or unset it.") from None
