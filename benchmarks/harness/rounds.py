"""Has contenders take turns, and pairs up their samples."""

import os
import time
from contextlib import ExitStack
from dataclasses import dataclass

from . import Failure, tools
from .contenders import CONTENDERS
from .runners import Build
from .workloads import Workload, workload_called

# A machine's speed drifts within seconds, so both sides of a ratio run within a fraction of one, many times over.
TURNS = 9


@dataclass(frozen=True)
class Entrant:
    """What is started once in a round, for all the workloads that any comparison wants of it."""

    contender: str
    ranks: int
    build: Build
    role: str = ""  # Tells two starts of one contender apart.

    def __str__(self):
        return f"{self.contender} {self.role}".strip() + f" on {self.ranks} ranks"


@dataclass(frozen=True)
class Pairing:
    """One row of the report: ours first, then theirs if there is one."""

    comparison: str
    workload: str
    sides: tuple[tuple[Entrant, Workload], ...]

    @property
    def entrants(self):
        return [entrant for entrant, _ in self.sides]

    @property
    def is_real_steps(self):
        return self.sides[0][1].operation == "steps"


def plan(comparisons, workload_names, ranks, build, baseline):
    """Returns the pairings, with those of each of our entrants together, so that few jobs are alive at once."""
    by_entrant = {}
    for comparison in comparisons:
        size = ranks or comparison.ranks
        ours = Entrant(comparison.ours, size, build)
        role = "again" if comparison.theirs == comparison.ours else ""
        theirs = comparison.theirs and Entrant(comparison.theirs, size, build, role)
        if baseline:
            theirs = Entrant(comparison.ours, size, baseline, "baseline")
        for name in workload_names or comparison.workloads:
            our_name, _, their_name = name.partition("/")
            if baseline:
                name = their_name = our_name
            sides = ((ours, workload_called(our_name)), (theirs, workload_called(their_name or our_name)))
            if our_name.startswith("steps-") != (their_name or our_name).startswith("steps-"):
                raise Failure(f"{name}: real steps compare only with real steps")
            sides = sides if theirs else sides[:1]
            by_entrant.setdefault(ours, {}).setdefault(sides, Pairing(comparison.name, name, sides))
    return [pairing for pairings in by_entrant.values() for pairing in pairings.values()]


class Round(ExitStack):
    """Starts each entrant when it is first needed, and ends it after its last pairing."""

    def __init__(self, number, warm_up_seconds, measure_seconds):
        super().__init__()
        self.number, self.warm_up_seconds, self.measure_seconds = number, warm_up_seconds, measure_seconds
        self.running = {}

    def records(self, pairings):
        """Yields a record for each pairing, but for those that failed."""
        for index, pairing in enumerate(pairings):
            start = time.monotonic()
            still_needed = {entrant for later in pairings[index + 1 :] for entrant in later.entrants}
            try:
                yield {
                    "comparison": pairing.comparison,
                    "workload": pairing.workload,
                    "ranks": pairing.entrants[0].ranks,
                    "baseline": pairing.entrants[-1].role == "baseline",
                    **(self.run_steps(pairing) if pairing.is_real_steps else {"turns": self.take_turns(pairing)}),
                }
                outcome = f"took {time.monotonic() - start:.0f} s"
            except Failure as failure:
                outcome = f"FAILED: {failure}"
                still_needed -= set(pairing.entrants)
            tools.say(f"round {self.number}: {pairing.comparison} {pairing.workload} {outcome}")
            for entrant in self.running.keys() - still_needed:
                self.running.pop(entrant)[0].close()

    def take_turns(self, pairing):
        """Returns each turn's figures: ours, and then theirs."""
        runners = [self.runner(entrant) for entrant in pairing.entrants]
        for runner, (_, workload) in zip(runners, pairing.sides):
            runner.load(workload, self.warm_up_seconds)
        count = TURNS if pairing.sides[0][1].unit == "us" and all(each.takes_turns for each in runners) else 1
        # Ranks that outnumber the cores take the scheduler longer to spread, each time that they wake.
        crowding = max(1, pairing.entrants[0].ranks / len(os.sched_getaffinity(0)))
        seconds = self.measure_seconds * crowding / count
        turns = []
        for turn in range(count):
            order = 1 if (turn + self.number) % 2 else -1
            turns.append([round(each.measure(seconds), 4) for each in runners[::order]][::order])
        for runner in runners:
            runner.check()
        return turns

    def run_steps(self, pairing):
        """Gives each side a single turn, in a job of its own."""

        def in_fresh_job(entrant, workload):
            with CONTENDERS[entrant.contender](entrant) as runner:
                return runner.run_steps(workload)

        order = 1 if self.number % 2 else -1
        micros, percents = zip(*[in_fresh_job(*side) for side in pairing.sides[::order]][::order])
        return {"turns": [micros], "other_threads_percent": percents}

    def runner(self, entrant):
        if entrant not in self.running:
            stack = self.enter_context(ExitStack())
            self.running[entrant] = stack, stack.enter_context(CONTENDERS[entrant.contender](entrant))
        return self.running[entrant][1]
