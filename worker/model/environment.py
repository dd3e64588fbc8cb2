"""Settings from the environment, with errors that name the variable."""

from typing import Any, TypeVar

from pydantic import ValidationError
from pydantic_settings import BaseSettings

from worker.model.errors import BadInput

_Read = TypeVar("_Read", bound=BaseSettings)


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
