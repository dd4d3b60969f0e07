"""Times horovod4j beside its peers, interleaved, checks every result, and reports the ratios."""

import argparse
import glob
import signal
import sys
import time
from pathlib import Path

from . import BENCHMARKS, Failure, chart, comparisons, results, rounds, table, tools, workloads
from .runners import Build


def positive(kind):
    def number(word):
        if not 0 < kind(word) < float("inf"):
            raise argparse.ArgumentTypeError(f"{word} is not a number above 0")
        return kind(word)

    return number


def setting(word):
    name, value = word.split("=", 1)
    return name, value


def parse_arguments():
    parser = argparse.ArgumentParser(
        "benchmark", description=__doc__, epilog=workloads.__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help="in place of each comparison's own")
    add("-c", dest="compare", action="append", metavar="NAME,...", help=f"peers by default; all, {comparisons.menu()}")
    add("-r", dest="rounds", type=positive(int), default=3, help="3 by default")
    add("-n", dest="ranks", type=positive(int), help="in place of each comparison's own")
    add("-o", dest="output", type=Path, metavar="FILE", help="adds the samples to this .jsonl file, not a new one")
    add("--warm-up", type=positive(float), default=1, metavar="SECONDS", help="1 by default; repeated for a busy JIT")
    add("--measure", type=positive(float), default=0.5, metavar="SECONDS", help="for each workload; 0.5 by default")
    add("--baseline", metavar="CLASS_PATH", help="compares with this build of ours, in place of the peers")
    add("--baseline-set", type=setting, action="append", metavar="NAME=VALUE", help="likewise, with this variable set")
    add("--report", type=Path, nargs="+", metavar="FILE", help="runs nothing, and reports on these files of samples")
    return parser.parse_intermixed_args()


def baseline_of(arguments):
    if arguments.baseline is None and not arguments.baseline_set:
        return None
    if arguments.baseline is not None and not all(map(glob.glob, arguments.baseline.split(":"))):
        raise Failure(f"--baseline names something that does not exist: {arguments.baseline}")
    return Build(arguments.baseline or tools.class_path(), tuple(arguments.baseline_set or ()))


def measure(arguments, output):
    """Returns whether every contender succeeded in every round."""
    chosen = comparisons.select(",".join(arguments.compare or ["peers"]).split(","))
    baseline = baseline_of(arguments)
    pairings = rounds.plan(chosen, arguments.workloads, arguments.ranks, Build(tools.class_path()), baseline)
    conditions = results.conditions(baseline, arguments.warm_up, arguments.measure)
    complete = True
    for number in range(1, arguments.rounds + 1):
        with rounds.Round(number, arguments.warm_up, arguments.measure) as this_round:
            records = list(this_round.records(pairings))
        results.append(output, [record | {"conditions": conditions} for record in records])
        complete &= len(records) == len(pairings)
    return complete


def report(paths, output):
    rows = results.read(paths)
    markdown = table.markdown(rows)
    print(markdown, end="")
    for suffix, content in ((".md", markdown), (".svg", chart.svg(rows))):
        if content:
            output.with_suffix(suffix).write_text(content, encoding="utf-8")
            tools.say(f"wrote {output.with_suffix(suffix)}")


def main():
    arguments = parse_arguments()
    # Leaving by an exception is what ends the ranks and deletes the namespaces.
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))
    try:
        if arguments.report:
            report(arguments.report, arguments.output or arguments.report[-1])
            return 0
        output = arguments.output or BENCHMARKS / "results" / time.strftime("%Y%m%d-%H%M%S.jsonl")
        if output.suffix != ".jsonl":
            raise Failure(f"-o takes a name that ends in .jsonl, not {output}")
        results.append(output, [])
        complete = measure(arguments, output)
        report([output], output)
        if not complete:
            raise Failure("a contender FAILED, as told above, so some rounds or rows are missing")
        return 0
    except (Failure, OSError) as failure:
        tools.say(failure)
        return 1
