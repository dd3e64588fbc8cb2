"""`prooftier schema`."""

import json
from typing import Annotated, Literal

import typer


def schema(
    name: Annotated[
        Literal["submission", "result"] | None, typer.Argument(help="One schema alone; by default both, by name.")
    ] = None,
) -> None:
    """Print the JSON Schemas of a submission and of a result."""
    from worker.formats.schema import result_schema, submission_schema

    schemas = {"submission": submission_schema(), "result": result_schema()}
    print(json.dumps(schemas[name] if name else schemas, indent=2))
