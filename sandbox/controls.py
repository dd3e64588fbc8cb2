"""The runs that a proof is made of, beyond the probe as it was given."""

from enum import StrEnum


class Control(StrEnum):
    # The cited lines raise a tripwire, which abandons the probe's innermost statement; the probe then goes on.
    KNOCK_OUT = "knock_out"


# Each run orders its sets differently, so that a behaviour which depends on that order shows as flaky. A control has
# the first run's seed, so that it differs from that run in nothing but the cited lines.
RUN_SEEDS = (1, 2, 3)
CONTROL_SEED = RUN_SEEDS[0]
