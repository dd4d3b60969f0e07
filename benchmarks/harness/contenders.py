"""How each contender is started. A contender takes a Trial, and returns the samples of each workload by name."""

import secrets
import tempfile
from functools import partial

from . import BENCHMARKS, tools, training
from .network import Network

DRIVER = "io.github.horovod4j.benchmarks.driver.Driver"
PYTORCH_DRIVER = BENCHMARKS / "peers" / "pytorch_driver.py"
SHARED_MEMORY = ["--mca", "btl", "self,vader"]
LOOPBACK_TCP = ["--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo"]
YIELDING = ["--mca", "mpi_yield_when_idle", "1"]
ONE_THREAD = {"OMP_NUM_THREADS": 1}  # As torchrun sets it.


def java(trial, place):
    return [tools.jdk("java"), "-cp", f"{trial.build.class_path}:{tools.java_driver()}", DRIVER, place]


def mpirun(trial, flags):
    common = "--allow-run-as-root --oversubscribe --mca pml ob1 --mca oob_tcp_if_include lo".split()
    return [tools.open_mpi("mpirun"), "-np", trial.ranks, *common, *flags]


def ours(place, settings, trial):
    command = [tools.LAUNCHER, "run", "-np", trial.ranks, *java(trial, place)]
    return trial.run_drivers((command, {"HOROVOD4J_NO_BUILD": 1} | settings | dict(trial.build.settings)))


def ours_on_mpi(trial):
    command = [*mpirun(trial, [*SHARED_MEMORY, "--bind-to", "none"]), *java(trial, "off-heap")]
    return trial.run_drivers((command, {"HOROVOD_CPU_OPERATIONS": "mpi"} | dict(trial.build.settings)))


def ours_on_hosts(delay_millis, trial):
    with Network(trial.ranks, delay_millis) as network:
        job = dict(trial.build.settings) | {
            "HOROVOD_SIZE": trial.ranks,
            "HOROVOD_GLOO_RENDEZVOUS_ADDR": network.address(0),
            "HOROVOD_GLOO_RENDEZVOUS_PORT": 29400,
            "HOROVOD_SECRET_KEY": secrets.token_hex(),
        }
        return trial.run_drivers(
            *(
                (network.on(rank, java(trial, "off-heap")), job | {"HOROVOD_RANK": rank, "HOROVOD_HOSTNAME": host})
                for rank, host in enumerate(network.hosts)
            )
        )


def ring_bound(delay_millis, trial, all_links=False):
    """The time that a ring's 2 (N - 1) / N of the bytes take at the TCP rate of a link."""
    with Network(trial.ranks, delay_millis) as network:
        bytes_per_second = network.tcp_bytes_per_second(trial.ranks if all_links else 1)
    tools.say(f"a link carries {bytes_per_second * 8 / 1e6:.0f} Mbit/s")
    micros_per_byte = 2 * (trial.ranks - 1) / trial.ranks / bytes_per_second * 1e6
    return {workload.name: [workload.total_bytes * micros_per_byte] for workload in trial.workloads}


def open_mpi(flags, trial):
    return trial.run_drivers(([*mpirun(trial, flags), tools.c_driver()], {}))


def horovod(trial):
    programs = tools.from_conda_forge("horovod")
    launcher = [programs / "mpirun", "-np", trial.ranks, "-iface", "lo"]
    # Horovod reads many of our settings too, and must run with its defaults.
    unset = [f"--unset={name}" for name in tools.settings_in_environment()]
    return trial.run_drivers((["env", *unset, *launcher, programs / "python", PYTORCH_DRIVER, "horovod"], ONE_THREAD))


def gloo(trial):
    command = [tools.from_conda_forge("gloo") / "python", PYTORCH_DRIVER, "gloo"]
    with tempfile.TemporaryDirectory() as folder:
        job = {"WORLD_SIZE": trial.ranks, "INIT_METHOD": f"file://{folder}/store", "GLOO_SOCKET_IFNAME": "lo"}
        return trial.run_drivers(*((command, job | ONE_THREAD | {"RANK": rank}) for rank in range(trial.ranks)))


CONTENDERS = {
    "ours": partial(ours, "heap", {}),
    "ours-deterministic": partial(ours, "heap", {"HOROVOD_DETERMINISTIC": 1}),
    "ours-tcp": partial(ours, "off-heap", {"HOROVOD_SHARED_MEMORY": 0}),
    "ours-mpi": ours_on_mpi,
    "ours-shaped": partial(ours_on_hosts, 0),
    "ours-delayed": partial(ours_on_hosts, 1),
    "bound-shaped": partial(ring_bound, 0),
    "bound-delayed": partial(ring_bound, 1),
    "bound-delayed-busy": partial(ring_bound, 1, all_links=True),
    "open-mpi": partial(open_mpi, SHARED_MEMORY),
    "open-mpi-tcp": partial(open_mpi, LOOPBACK_TCP),
    "open-mpi-yielding": partial(open_mpi, SHARED_MEMORY + YIELDING),
    "horovod": horovod,
    "gloo": gloo,
    "classifier": lambda trial: training.seconds(trial, jobs=1, ranks=trial.ranks),
    "classifier-alone": lambda trial: training.seconds(trial, jobs=1, ranks=1),
    "classifier-apart": lambda trial: training.seconds(trial, jobs=trial.ranks, ranks=1),
}
