"""Files of raw samples, with one JSON record for each row and round, and the rows that they add up to."""

import hashlib
import json
import os
import platform
import re
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from . import Failure, tools
from .comparisons import COMPARISONS, Comparison
from .processes import run
from .workloads import workload_called


def conditions(baseline, warm_up_seconds, measure_seconds):
    """Returns what two rounds must have in common to be pooled."""
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    java = re.search(r'version "(.*?)"', run([tools.jdk("java"), "-version"]))[1]
    distribution = Path(tools.class_path().split(":")[0]).parent.parent
    jars = b"".join(jar.read_bytes() for jar in sorted(distribution.glob("*/*.jar")))
    settings = {name: value for name, value in tools.settings_in_environment().items() if "SECRET" not in name}
    return {
        "machine": f"{len(os.sched_getaffinity(0))} cores of {processor[1] if processor else platform.machine()}",
        "java": java,
        "build": hashlib.sha256(jars).hexdigest()[:8],
        "settings": settings,
        "baseline": baseline and repr(baseline),
        "seconds": [warm_up_seconds, measure_seconds],
    }


def append(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a") as file:
        file.writelines(json.dumps(record) + "\n" for record in records)


@dataclass(frozen=True)
class Row:
    comparison: Comparison
    workload: str
    ranks: int
    against_baseline: bool
    conditions: dict
    rounds: tuple  # For each round its turns, and for each turn our figure, then theirs if there is one.
    other_threads: tuple  # For each round of real steps, their percentage of a core: ours, then theirs.

    @property
    def title(self):
        title = f"`{self.comparison.ours}` / its baseline" if self.against_baseline else self.comparison.title
        return title if self.ranks == self.comparison.ranks else f"{title}, but on {self.ranks} ranks"

    @property
    def unit(self):
        return workload_called(self.workload.partition("/")[0]).unit

    @property
    def is_ratio(self):
        return len(self.rounds[0][0]) == 2

    @property
    def more_is_better(self):
        return self.comparison.more_is_better and not self.against_baseline

    @property
    def medians(self):
        """Ours, and then theirs."""
        return [median(side) for side in zip(*(turn for turns in self.rounds for turn in turns))]

    @property
    def figures(self):
        """One for each round. Only times from the same turn are compared."""
        return [median(map(self.figure, turns)) for turns in self.rounds]

    def figure(self, turn):
        if not self.is_ratio:
            return turn[0]
        a, b = turn[::-1] if self.more_is_better else turn
        return a / b if b else float("inf") if a else 1

    @property
    def target(self):
        applies = self.ranks == self.comparison.ranks and not self.against_baseline
        return self.comparison.targets.get(self.workload) if applies else None

    @property
    def meets_target(self):
        return median(self.figures) >= self.target if self.more_is_better else median(self.figures) <= self.target


def read(paths):
    """Returns the rows, each from all rounds that ran under the same conditions as its last."""
    by_row = {}
    for path in paths:
        try:
            for record in map(json.loads, path.read_text().splitlines()):
                key = (COMPARISONS[record["comparison"]].name, record["ranks"], record["baseline"], record["workload"])
                by_row.setdefault(key, []).append(
                    (record["conditions"], record["turns"], record.get("other_threads_percent", ()))
                )
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise Failure(f"{path} is not a file of samples from this script: {error!r}") from error
    rows = []
    for (name, ranks, baseline, workload), records in by_row.items():
        latest = records[-1][0]
        _, rounds, other_threads = zip(*(record for record in records if record[0] == latest))
        rows.append(Row(COMPARISONS[name], workload, ranks, baseline, latest, rounds, other_threads))
    return sorted(rows, key=position)


def position(row):
    listed = row.comparison.workloads
    place = listed.index(row.workload) if row.workload in listed else len(listed)
    return list(COMPARISONS).index(row.comparison.name), row.title, place
