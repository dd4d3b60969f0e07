"""Times allreduce the way a PyTorch program would call it, through Horovod or through torch.distributed on Gloo.

The first argument is "horovod" or "gloo". The last, the orders and the method are those of Driver.java.
"""

import os
import socket
import sys
import time

import torch

PERIOD = 1021
BATCH_SECONDS = 0.02


class Horovod:
    def __init__(self):
        import horovod.torch as hvd

        hvd.init()
        self.hvd, self.rank, self.size = hvd, hvd.rank(), hvd.size()
        self.barrier, self.close = hvd.barrier, hvd.shutdown

    def sum_all(self, tensors):
        hvd = self.hvd
        for handle in [hvd.allreduce_async_(tensor, name=name, op=hvd.Sum) for name, tensor in tensors.items()]:
            hvd.synchronize(handle)

    def largest(self, value):
        return self.hvd.allgather(torch.tensor([value], dtype=torch.float64), name="seconds").max().item()


class Gloo:
    def __init__(self):
        import torch.distributed as dist

        self.dist, self.rank, self.size = dist, int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
        dist.init_process_group("gloo", os.environ["INIT_METHOD"], rank=self.rank, world_size=self.size)
        self.barrier, self.close = dist.barrier, dist.destroy_process_group

    def sum_all(self, tensors):
        for work in [self.dist.all_reduce(tensor, async_op=True) for tensor in tensors.values()]:
            work.wait()

    def largest(self, value):
        tensor = torch.tensor([value], dtype=torch.float64)
        self.dist.all_reduce(tensor, self.dist.ReduceOp.MAX)
        return tensor.item()


class Stopwatch:
    def __init__(self, job, tensors):
        self.job, self.tensors, self.repetitions = job, tensors, 1

    def run(self, seconds):
        """Returns each batch's microseconds for one repetition."""
        micros = []
        while seconds > 0:
            batch_seconds = self.time_batch()
            seconds -= batch_seconds
            micros.append(batch_seconds / self.repetitions * 1e6)
            self.repetitions = 1 + int(self.repetitions * BATCH_SECONDS / batch_seconds)
        return micros

    def time_batch(self):
        self.job.barrier()
        start = time.perf_counter()
        for _ in range(self.repetitions):
            self.job.sum_all(self.tensors)
        return self.job.largest(time.perf_counter() - start)


def check(job, tensors):
    def repeated(period, index, tensor):
        return period.roll(-index).repeat(len(tensor) // PERIOD + 1)[: len(tensor)]

    by_rank = torch.arange(1, job.size * PERIOD + 1, dtype=torch.float32).reshape(job.size, PERIOD)
    for index, tensor in enumerate(tensors.values()):
        tensor.copy_(repeated(by_rank[job.rank], index, tensor))
    job.sum_all(tensors)
    for index, (name, tensor) in enumerate(tensors.items()):
        if not torch.equal(tensor, repeated(by_rank.sum(0), index, tensor)):
            sys.exit(f"rank {job.rank}: wrong sum in {name}")


def load(job, operation, warm_up_seconds, *items):
    if operation != "allreduce":
        sys.exit(f"this driver has no {operation}")
    lengths = [int(length) for copies, length in (item.split("*") for item in items) for _ in range(int(copies))]
    tensors = {f"gradient {index} of {length}": torch.empty(length) for index, length in enumerate(lengths)}
    check(job, tensors)
    stopwatch = Stopwatch(job, tensors)
    stopwatch.run(float(warm_up_seconds))
    return stopwatch


def main(library, socket_path):
    job = {"horovod": Horovod, "gloo": Gloo}[library]()
    with socket.socket(socket.AF_UNIX) as line:
        line.connect(socket_path)
        for verb, *words in map(str.split, line.makefile()):
            samples = []
            if verb == "load":
                stopwatch = load(job, *words)
            elif verb == "measure":
                samples = stopwatch.run(float(*words))
            else:
                check(job, stopwatch.tensors)
            line.sendall(f"{' '.join(map(str, samples))}\n".encode())
    job.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
