"""The JSON of `prooftier score`. Programs are written against it: add fields, never rename or remove one."""

from typing import Literal

from typing_extensions import TypedDict

Gate = Literal["PASS", "WARN", "BLOCK"]
ArtifactType = Literal["result", "report"]


class Found(TypedDict):
    """In a result, `field` says where, and `line` is null. Both are null for a figure of the whole artifact."""

    rule: str
    file: str
    line: int | None
    field: str | None
    text: str


class Gap(TypedDict):
    """One rule that is not met."""

    dimension: str
    missing: str
    remedy: str


class Override(TypedDict):
    reason: str
    at: str
    log: str


Scored = TypedDict("Scored", {"id": str, "score": int, "max": int, "evidence-found": list[Found]})
Scorecard = TypedDict(
    "Scorecard",
    {
        "artifact-type": ArtifactType,
        "artifact-ref": str,
        # Of the text, whatever its encoding and line ends.
        "artifact-digest": str,
        "rubric": str,
        "score": int,
        "max-score": int,
        "warn-below": int,
        "block-below": int,
        "status": Gate,
        # Null unless a BLOCK was overridden and the log has it.
        "override": Override | None,
        "dimensions": list[Scored],
        "gaps": list[Gap],
        # One for each gap, in their order.
        "remediation": list[str],
        "evidence-files": list[str],
        "warnings": list[str],
    },
)
