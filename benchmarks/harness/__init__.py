"""What scripts/benchmark runs."""

from pathlib import Path

BENCHMARKS = Path(__file__).resolve().parent.parent
CHECKOUT = BENCHMARKS.parent


class Failure(Exception):
    """A problem whose message is all that the user needs."""
