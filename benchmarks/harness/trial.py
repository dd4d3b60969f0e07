"""One start of one contender."""

import re
from dataclasses import dataclass

from . import Failure
from .processes import run_together

# A JVM compiles most of its code during the first workload, so that warms up for longer, in every contender.
FIRST_WARM_UP_FACTOR = 3
SLACK_SECONDS = 60


@dataclass(frozen=True)
class Build:
    """A version of our library, and the settings that it runs with."""

    class_path: str
    settings: tuple[tuple[str, str], ...] = ()


@dataclass(frozen=True)
class Trial:
    ranks: int
    workloads: list
    build: Build
    warm_up_seconds: float
    measure_seconds: float

    def orders(self):
        if any(workload.operation == "train" for workload in self.workloads):
            raise Failure("only the comparisons of the training suite take a batch")
        # Ranks that outnumber two get that much less of the machine to warm up with.
        seconds = self.warm_up_seconds * max(1, self.ranks / 2)
        return [
            workload.order(seconds * FIRST_WARM_UP_FACTOR if index == 0 else self.warm_up_seconds, self.measure_seconds)
            for index, workload in enumerate(self.workloads)
        ]

    def run_drivers(self, *launches):
        """Gives each (command, environment) the orders, and returns the samples by workload."""
        each_seconds = self.ranks * FIRST_WARM_UP_FACTOR * self.warm_up_seconds + self.measure_seconds + 10
        outputs = run_together(
            [([*command, *self.orders()], environment) for command, environment in launches],
            SLACK_SECONDS + each_seconds * len(self.workloads),
        )
        lines = re.findall(r"\bsamples (\S+) (.+)", outputs[0])
        samples = {name: [round(float(word), 4) for word in numbers.split()] for name, numbers in lines}
        if list(samples) != [workload.name for workload in self.workloads]:
            raise Failure(f"the driver did not answer every order:\n{outputs[0]}")
        return samples
