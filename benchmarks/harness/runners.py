"""A contender while it runs. It loads a workload, times it in short turns, and checks the result."""

import os
import select
import signal
import socket
import struct
import tempfile
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from . import Failure, tools
from .processes import POLL_SECONDS, Process

ANSWER_SECONDS = 300


@dataclass(frozen=True)
class Build:
    """A version of our library, and the settings that it runs with."""

    class_path: str
    settings: tuple[tuple[str, str], ...] = ()

    @property
    def launcher(self):
        """That of the same distribution if there is one, since a launcher is part of what is compared."""
        own = Path(self.class_path.split(":")[0]).absolute().parent.parent / "bin" / "horovod4j"
        return own if own.exists() else tools.LAUNCHER


class Drivers:
    """Ranks that take the orders of Driver.java from a socket. Between orders they are stopped, since some poll."""

    takes_turns = True

    def __init__(self, ranks, *launches):
        """Gives each (command, environment) the socket's path as its last argument."""
        self.ranks, self.launches = ranks, launches
        self.lines = {}

    def __enter__(self):
        with ExitStack() as stack:
            path = f"{stack.enter_context(tempfile.TemporaryDirectory())}/orders"
            server = stack.enter_context(socket.create_server(path, family=socket.AF_UNIX))
            self.processes = [stack.enter_context(Process([*command, path], env)) for command, env in self.launches]
            for _ in range(self.ranks):
                with self.once_readable(server).accept()[0] as line:
                    pid, _, _ = struct.unpack("3i", line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
                    self.lines[pid] = stack.enter_context(line.makefile("rwb", buffering=0))
            stack.callback(self.signal, signal.SIGCONT)
            self.signal(signal.SIGSTOP)
            self.undo = stack.pop_all()
        return self

    def __exit__(self, *_):
        self.undo.close()

    def load(self, workload, warm_up_seconds):
        if workload.operation == "train":
            raise Failure("only the comparisons of the training suite take a batch")
        tensors = " ".join(f"{copies}*{length}" for copies, length in workload.tensors)
        self.ask(f"load {workload.operation} {warm_up_seconds} {tensors}")

    def measure(self, seconds):
        return median(map(float, self.ask(f"measure {seconds}").split()))

    def check(self):
        self.ask("check")

    def run_steps(self, workload):
        """Returns the mean microseconds of communication, and the other threads' percentage of a core."""
        self.load(workload, 0)
        figures = [round(float(word), 4) for word in self.ask("measure 0").split()]
        self.check()
        return figures

    def ask(self, order):
        """Returns a rank's answer. All give the same."""
        self.signal(signal.SIGCONT)
        for line in self.lines.values():
            with suppress(BrokenPipeError):
                line.write(f"{order}\n".encode())
        answers = [self.once_readable(line).readline() for line in self.lines.values()]
        if not all(answers):
            raise self.processes[0].failure(f"a rank ended in place of answering '{order[:40]}'")
        self.signal(signal.SIGSTOP)
        return answers[0]

    def once_readable(self, source):
        def is_readable():
            return select.select([source], [], [], POLL_SECONDS)[0] or self.check_processes()

        self.processes[0].wait_until(is_readable, ANSWER_SECONDS, pause_seconds=0)
        return source

    def check_processes(self):
        for process in self.processes:
            if process.has_ended():
                raise process.failure("it ended early")

    def signal(self, number):
        for pid in self.lines:
            with suppress(ProcessLookupError):
                os.kill(pid, number)


class Whole:
    """A measurement that cannot be cut into turns, and checks itself."""

    takes_turns = False

    def __init__(self, figure_of):
        self.figure_of = figure_of

    def load(self, workload, _):
        self.workload = workload

    def measure(self, _):
        return self.figure_of(self.workload)

    def check(self):
        pass

    def run_steps(self, _):
        raise Failure("this comparison has no real steps")


@contextmanager
def whole(figure_of):
    yield Whole(figure_of)
