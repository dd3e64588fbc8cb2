"""JSON as users save it."""

import json

from worker.model import limits
from worker.model.errors import BadInput, TooLarge

_SHOWN_CHARACTERS = 20


def read_json(data: bytes, what: str) -> object:
    if len(data) > limits.SUBMISSION_BYTES:
        raise TooLarge("too_large", f"The {what} is over {limits.SUBMISSION_BYTES >> 20} MB; split it.")
    if not data.strip():
        raise BadInput("empty", f"The {what} is empty; check that the step which writes it has run.")
    try:
        # The second reading leaves only what can be stored: no NaN, and not half of an emoji from a cut reply.
        storable = json.dumps(json.loads(data), ensure_ascii=False).encode(errors="replace")
        return json.loads(storable, parse_constant=str)
    except json.JSONDecodeError as error:
        rest = error.doc[error.pos : error.pos + _SHOWN_CHARACTERS].partition("\n")[0]
        where = f"line {error.lineno}, column {error.colno}, " + (f"which reads {rest!r}" if rest else "where it ends")
        raise BadInput("not_json", f"The {what} is not valid JSON ({error.msg}); mend it at {where}.") from None
    except UnicodeDecodeError:
        raise BadInput("not_json", f"The {what} is not Unicode text; save it as UTF-8.") from None
    except (RecursionError, ValueError):
        raise TooLarge(
            "too_large", f"The {what} has a value nested too deeply or a number too long; remove it."
        ) from None
