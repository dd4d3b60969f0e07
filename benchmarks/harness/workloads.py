"""Workloads, which their names describe.

4B, 64KiB, 16MiB      An allreduce of one float32 tensor of any size.
1000x1KiB, resnet50   An allreduce of many.
steps-resnet50        Any of those in real steps: a fresh job, which computes for 20 ms before each of 200 calls.
allgather-16MiB       Another of OPERATIONS. The size is that of a rank's input or output, whichever is larger.
garbage-4B            The bytes that one such allreduce allocates.
idle                  The processor time of a rank with nothing to do.
batch-128             Training the classifier with this many images for each rank in a step.
"""

import re
from dataclasses import dataclass, replace

from . import BENCHMARKS, Failure

OPERATIONS = ("broadcast", "allgather", "reducescatter", "alltoall", "sendreceive", "garbage")
UNITS = {"idle": "% of a core", "garbage": "B", "train": "s"}
FLOAT_BYTES = 4
MAX_TENSOR_BYTES = 4 << 30
SIZE = re.compile(rf"(?:({'|'.join(OPERATIONS)})-|([1-9]\d*)x)?([1-9]\d*)(B|KiB|MiB)")


@dataclass(frozen=True)
class Workload:
    name: str
    operation: str
    tensors: tuple[tuple[int, int], ...] = ()  # Runs of equal tensors: how many, and their length.
    batch: int = 0

    @property
    def unit(self):
        return UNITS.get(self.operation, "us")

    @property
    def total_bytes(self):
        return FLOAT_BYTES * sum(copies * length for copies, length in self.tensors)


def workload_called(name):
    if name.startswith("steps-"):
        step = workload_called(name.removeprefix("steps-"))
        if step.operation != "allreduce":
            raise Failure(f"{name}: real steps take an allreduce, as in steps-4KiB")
        return replace(step, name=name, operation="steps")
    if name == "resnet50":
        items = (BENCHMARKS / "resnet50.txt").read_text().split()
        return Workload(name, "allreduce", tuple(tuple(map(int, item.split("*"))) for item in items))
    if name == "idle":
        return Workload(name, "idle", ((1, 1),))
    if match := re.fullmatch(r"batch-([1-9]\d*)", name):
        return Workload(name, "train", batch=int(match[1]))
    if match := SIZE.fullmatch(name):
        operation, copies, count, unit = match.groups()
        size = int(count) << {"B": 0, "KiB": 10, "MiB": 20}[unit]
        if size % FLOAT_BYTES or size > MAX_TENSOR_BYTES:
            raise Failure(f"{name}: a size must be a multiple of 4 bytes, and at most 4 GiB")
        return Workload(name, operation or "allreduce", ((int(copies or 1), size // FLOAT_BYTES),))
    raise Failure(f"no workload is called {name}. {__doc__}")
