"""JSON Schemas of a rubric and of a score."""

from typing import Any

from pydantic import TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from worker.rubrics.rubric import Rubric
from worker.rubrics.scorecard import Scorecard


def rubric_schema() -> dict[str, Any]:
    return _titled(Rubric.model_json_schema(), "prooftier rubric")


def score_schema() -> dict[str, Any]:
    return _titled(TypeAdapter(Scorecard).json_schema(), "prooftier score")


def _titled(schema: dict[str, Any], title: str) -> dict[str, Any]:
    return {"$schema": GenerateJsonSchema.schema_dialect} | schema | {"title": title}
