"""How each contender is started. A contender takes an Entrant, and is a context in which a runner runs."""

import secrets
import tempfile
from contextlib import contextmanager
from functools import partial

from . import BENCHMARKS, tools, training
from .network import Network
from .runners import Drivers, whole

DRIVER = "io.github.horovod4j.benchmarks.driver.Driver"
PYTORCH_DRIVER = BENCHMARKS / "peers" / "pytorch_driver.py"
SHARED_MEMORY = ["--mca", "btl", "self,vader"]
LOOPBACK_TCP = ["--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo"]
YIELDING = ["--mca", "mpi_yield_when_idle", "1"]
# A job may be stopped for minutes while a peer is installed or takes its turns. Heartbeats go as often as ever.
PATIENT = {"HOROVOD_HEARTBEAT_TIMEOUT_SECONDS": 86400}
ONE_THREAD = {"OMP_NUM_THREADS": 1}  # As torchrun sets it.


def java(entrant, place):
    return [tools.jdk("java"), "-cp", f"{entrant.build.class_path}:{tools.java_driver()}", DRIVER, place]


def settings_of(entrant):
    return PATIENT | dict(entrant.build.settings)


def mpirun(entrant, flags):
    common = "--allow-run-as-root --oversubscribe --mca pml ob1 --mca oob_tcp_if_include lo".split()
    return [tools.open_mpi("mpirun"), "-np", entrant.ranks, *common, *flags]


def ours(place, settings, entrant):
    command = [entrant.build.launcher, "run", "-np", entrant.ranks, *java(entrant, place)]
    return Drivers(entrant.ranks, (command, {"HOROVOD4J_NO_BUILD": 1} | settings | settings_of(entrant)))


def ours_under_mpirun(place, settings, entrant):
    command = [*mpirun(entrant, [*SHARED_MEMORY, "--bind-to", "none"]), *java(entrant, place)]
    return Drivers(entrant.ranks, (command, settings | settings_of(entrant)))


@contextmanager
def ours_on_hosts(delay_millis, entrant):
    with Network(entrant.ranks, delay_millis) as network:
        job = settings_of(entrant) | {
            "HOROVOD_SIZE": entrant.ranks,
            "HOROVOD_GLOO_RENDEZVOUS_ADDR": network.address(0),
            "HOROVOD_GLOO_RENDEZVOUS_PORT": 29400,
            "HOROVOD_SECRET_KEY": secrets.token_hex(),
        }
        launches = (
            (network.on(rank, java(entrant, "off-heap")), job | {"HOROVOD_RANK": rank, "HOROVOD_HOSTNAME": host})
            for rank, host in enumerate(network.hosts)
        )
        with Drivers(entrant.ranks, *launches) as drivers:
            yield drivers


def ring_bound(delay_millis, entrant, all_links=False):
    """The time that a ring's 2 (N - 1) / N of the bytes take at the TCP rate of a link."""

    def micros(workload):
        with Network(entrant.ranks, delay_millis) as network:
            bytes_per_second = network.tcp_bytes_per_second(entrant.ranks if all_links else 1)
        tools.say(f"a link carries {bytes_per_second * 8 / 1e6:.0f} Mbit/s")
        return 2 * (entrant.ranks - 1) / entrant.ranks * workload.total_bytes / bytes_per_second * 1e6

    return whole(micros)


def open_mpi(flags, entrant):
    return Drivers(entrant.ranks, ([*mpirun(entrant, flags), tools.c_driver()], {}))


def horovod(entrant):
    programs = tools.from_conda_forge("horovod")
    # Its ranks spin, so two that wake on one core are many times slower. Open MPI binds two ranks by default.
    launcher = [programs / "mpirun", "-np", entrant.ranks, "-iface", "lo", "-bind-to", "core"]
    # Horovod reads many of our settings too, and must run with its defaults.
    unset = [f"--unset={name}" for name in tools.settings_in_environment()]
    command = ["env", *unset, *launcher, programs / "python", PYTORCH_DRIVER, "horovod"]
    return Drivers(entrant.ranks, (command, ONE_THREAD))


@contextmanager
def gloo(entrant):
    command = [tools.from_conda_forge("gloo") / "python", PYTORCH_DRIVER, "gloo"]
    with tempfile.TemporaryDirectory() as folder:
        job = {"WORLD_SIZE": entrant.ranks, "INIT_METHOD": f"file://{folder}/store", "GLOO_SOCKET_IFNAME": "lo"}
        launches = ((command, job | ONE_THREAD | {"RANK": rank}) for rank in range(entrant.ranks))
        with Drivers(entrant.ranks, *launches) as drivers:
            yield drivers


def classifier(entrant, jobs, ranks):
    return whole(partial(training.seconds, entrant.build, jobs, ranks))


CONTENDERS = {
    "ours": partial(ours, "heap", {}),
    "ours-deterministic": partial(ours, "heap", {"HOROVOD_DETERMINISTIC": 1}),
    "ours-tcp": partial(ours, "off-heap", {"HOROVOD_SHARED_MEMORY": 0}),
    "ours-mpirun": partial(ours_under_mpirun, "heap", {}),
    "ours-mpi": partial(ours_under_mpirun, "off-heap", {"HOROVOD_CPU_OPERATIONS": "mpi"}),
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
    "classifier": lambda entrant: classifier(entrant, jobs=1, ranks=entrant.ranks),
    "classifier-alone": lambda entrant: classifier(entrant, jobs=1, ranks=1),
    "classifier-apart": lambda entrant: classifier(entrant, jobs=entrant.ranks, ranks=1),
}
