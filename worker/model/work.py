"""The work that the service owes, and the queues that it waits in."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any, Literal

Kind = Literal["ground", "join", "probe", "challenge"]
Ending = Literal["done", "failed", "put_off", "taken_over"]
Setback = Literal["retries", "outages"]


class Queue(StrEnum):
    REVIEWS = "reviews"
    PROBES = "probes"
    CHALLENGES = "challenges"


# Probes and the challenger are slow, so each has a queue and a pool of its own.
QUEUE_OF: dict[Kind, Queue] = {
    "ground": Queue.REVIEWS,
    "join": Queue.REVIEWS,
    "probe": Queue.PROBES,
    "challenge": Queue.CHALLENGES,
}

# On two cores, three containers at once finish the most proofs.
PROBES_AT_ONCE = 3
# A second, so that one slow call does not hold up the rest. More is for the operator to ask of the endpoint.
CHALLENGES_AT_ONCE = 2

# How soon work that nobody announced is noticed.
SWEEP_SECONDS = 1


@dataclass(frozen=True)
class Claim:
    """One row of work, held for as long as its lease is renewed."""

    id: int
    token: str
    kind: Kind
    review: str
    # The receipt of a join; the finding, the probe and its `written_by` of a probe; the model of a challenge.
    detail: dict[str, Any]
    # How often the work was put off after a fault, and how often its worker vanished.
    retries: int
    lapses: int
    # How often it was put off because the remote or the engine was away.
    outages: int = 0


def authorship(probe: dict[str, Any]) -> dict[str, Any]:
    """Of a probe's detail, what its witness must say too. Only a turn of the challenger writes it, and no request."""
    return {"written_by": probe["written_by"]} if "written_by" in probe else {}
