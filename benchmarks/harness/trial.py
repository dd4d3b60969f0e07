"""One start of one contender."""

import re
from dataclasses import dataclass

from . import Failure
from .processes import run_together

MAX_WARM_UPS = 8  # As in Stopwatch.java.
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
        return [workload.order(self.warm_up_seconds, self.measure_seconds) for workload in self.workloads]

    def run_drivers(self, *launches):
        """Gives each (command, environment) the orders, and returns the samples by workload."""
        each_seconds = MAX_WARM_UPS * self.warm_up_seconds + self.measure_seconds + 10 * self.ranks
        outputs = run_together(
            [([*command, *self.orders()], environment) for command, environment in launches],
            SLACK_SECONDS + each_seconds * len(self.workloads),
        )
        lines = re.findall(r"\bsamples (\S+) (.+)", outputs[0])
        samples = {name: [round(float(word), 4) for word in numbers.split()] for name, numbers in lines}
        if list(samples) != [workload.name for workload in self.workloads]:
            raise Failure(f"the driver did not answer every order:\n{outputs[0]}")
        return samples
