"""Runs contenders in turn, and pairs up their samples."""

import time
from dataclasses import dataclass

from . import Failure, tools
from .contenders import CONTENDERS
from .trial import Build, Trial
from .workloads import Workload, workload_called


@dataclass(frozen=True)
class Entrant:
    """What is started once in a round, for all the workloads that any comparison wants of it."""

    contender: str
    ranks: int
    build: Build
    is_baseline: bool = False

    def __str__(self):
        return f"{self.contender}{' (baseline)' * self.is_baseline} on {self.ranks} ranks"


@dataclass(frozen=True)
class Pairing:
    """One row of the report: ours first, then theirs if there is one."""

    comparison: str
    workload: str
    sides: tuple[tuple[Entrant, Workload], ...]


def plan(comparisons, workload_names, ranks, build, baseline):
    pairings = {}
    for comparison in comparisons:
        size = ranks or comparison.ranks
        ours = Entrant(comparison.ours, size, build)
        theirs = comparison.theirs and Entrant(comparison.theirs, size, build)
        if baseline:
            theirs = Entrant(comparison.ours, size, baseline, is_baseline=True)
        for name in workload_names or comparison.workloads:
            our_name, _, their_name = name.partition("/")
            if baseline:
                name = their_name = our_name
            sides = ((ours, workload_called(our_name)), (theirs, workload_called(their_name or our_name)))
            sides = sides if theirs else sides[:1]
            pairings.setdefault(sides, Pairing(comparison.name, name, sides))
    return list(pairings.values())


def run_round(pairings, number, warm_up_seconds, measure_seconds):
    """Returns a record for each pairing, but for those with a side that failed."""
    wanted = {}
    for pairing in pairings:
        for entrant, workload in reversed(pairing.sides):
            wanted.setdefault(entrant, {})[workload.name] = workload
    samples = {}
    # Every other round runs backwards, so that a drift in the machine's speed favours nobody.
    for entrant in list(wanted)[:: 1 if number % 2 else -1]:
        start = time.monotonic()
        trial = Trial(entrant.ranks, list(wanted[entrant].values()), entrant.build, warm_up_seconds, measure_seconds)
        try:
            samples[entrant] = CONTENDERS[entrant.contender](trial)
            tools.say(f"round {number}: {entrant} took {time.monotonic() - start:.0f} s")
        except Failure as failure:
            tools.say(f"round {number}: {entrant} FAILED: {failure}")
    return [
        {
            "comparison": pairing.comparison,
            "workload": pairing.workload,
            "ranks": pairing.sides[0][0].ranks,
            "baseline": pairing.sides[-1][0].is_baseline,
            "samples": [samples[entrant][workload.name] for entrant, workload in pairing.sides],
        }
        for pairing in pairings
        if all(entrant in samples for entrant, _ in pairing.sides)
    ]
