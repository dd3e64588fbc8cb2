"""The flags by which `check` turns the challenger on."""

from typing import TYPE_CHECKING, Annotated

import typer

from worker.model.errors import BadInput

if TYPE_CHECKING:
    from worker.challenger.settings import ChallengerSettings

# It has no variable, so that no stray one sends code away.
ChallengeOption = Annotated[
    bool, typer.Option("--challenge", help="Send the findings and the code around them to a model, to be refuted.")
]
ChallengerUrlOption = Annotated[
    str | None, typer.Option(metavar="URL", help="Its OpenAI-compatible endpoint; else PROOFTIER_CHALLENGER_URL.")
]
ChallengerModelOption = Annotated[
    str | None, typer.Option(metavar="NAME", help="Its model; else PROOFTIER_CHALLENGER_MODEL.")
]


def read_challenger(is_on: bool, url: str | None, model: str | None) -> "ChallengerSettings | None":
    if not is_on:
        if url or model:
            reason = (
                "`--challenger-url` and `--challenger-model` only name the challenger; add `--challenge` to use it."
            )
            raise BadInput("bad_flags", reason)
        return None
    from worker.challenger.settings import read_challenger_settings

    try:
        settings = read_challenger_settings(url or None, model or None)
    except BadInput as error:
        for flag, variable, given in (("--challenger-url", "URL", url), ("--challenger-model", "MODEL", model)):
            if given and error.reason.startswith(name := f"PROOFTIER_CHALLENGER_{variable}"):
                raise BadInput("bad_flags", error.reason.replace(name, f"`{flag}`")) from None
        raise
    if not settings.url:
        reason = "`--challenge` has no default endpoint; name one with `--challenger-url` or PROOFTIER_CHALLENGER_URL."
        raise BadInput("bad_flags", reason)
    return settings
