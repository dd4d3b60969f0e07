package io.github.horovod4j.internal.plan;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.internal.exec.DataPipes;
import io.github.horovod4j.internal.exec.Operands;
import io.github.horovod4j.internal.exec.PlanInterpreter;
import io.github.horovod4j.internal.exec.Task;
import io.github.horovod4j.internal.kernel.Formula;
import io.github.horovod4j.internal.kernel.Reducers;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.op.AlgorithmOptions;
import io.github.horovod4j.internal.op.Ranks;
import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.internal.transport.PipeShape;
import io.github.horovod4j.internal.transport.Tuning;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/**
 * Runs algorithms with nothing around them, on one thread and on the least that a transport may offer: pipes that hold
 * no more than they promise, and that read a loan at the last moment.
 */
final class ToyJob {
    static final Tuning TUNING = new Tuning(new PipeShape(2, 48), new PipeShape(3, 32), 2, 112, false);

    private record Route(int from, int to) {}

    private final int[] hosts;
    private final Random random;
    private final boolean deterministic;
    private final List<Rank> ranks;
    private final Reducers reducers = new Reducers();
    private final Map<Route, Deque<ByteBuffer>> queues = new HashMap<>();
    private final Map<Integer, Long> networkBytesByHost = new HashMap<>();

    Tuning tuning = TUNING;

    /** Takes the host of each rank. */
    ToyJob(int[] hosts, Random random, boolean deterministic) {
        this.hosts = hosts;
        this.random = random;
        this.deterministic = deterministic;
        ranks = IntStream.range(0, hosts.length).mapToObj(Rank::new).toList();
    }

    Topology topology(int rank) {
        return Topology.of(rank, hosts.length, other -> hosts[other], tuning, deterministic);
    }

    /** Sums or otherwise reduces on every rank. Each gives its input, and then its output. */
    void allreduce(
            AlgorithmOptions options, DataType type, ReduceOp op, int divisor, IntFunction<List<Memory>> memory) {
        run((planner, rank) -> {
            List<Memory> own = memory.apply(rank);
            Formula formula = Formula.of(op);
            return planner.allreduce(
                    type,
                    formula,
                    new Operands(own.get(0), own.get(1), reducers.get(type, formula, divisor), null),
                    options);
        });
    }

    /** Runs each rank's task to its end. Ranks move in bursts, so that some get as far ahead as they can. */
    void run(BiFunction<Planner, Integer, Task> plan) {
        List<PlanInterpreter> running = new ArrayList<>();
        for (Rank rank : ranks) {
            rank.runner.start(plan.apply(rank.planner, rank.rank));
            running.add(rank.runner);
        }
        while (!running.isEmpty()) {
            int first = random.nextInt(running.size());
            int tried = 0;
            while (tried < running.size() && !burst(running.get((first + tried) % running.size()))) {
                tried++;
            }
            assertThat(tried).as("the ranks that are stuck").isLessThan(running.size());
            running.removeIf(PlanInterpreter::isDone);
        }
        assertThat(queues.values()).as("packets left over").allMatch(Deque::isEmpty);
    }

    private boolean burst(PlanInterpreter runner) {
        boolean moved = false;
        for (int turns = 1 << random.nextInt(7); turns > 0 && runner.advance(); turns--) {
            moved = true;
        }
        return moved || runner.isDone();
    }

    /** Returns how many bytes each host has sent to others. */
    Map<Integer, Long> networkBytesByHost() {
        return networkBytesByHost;
    }

    int mostScratchBytes() {
        return ranks.stream().mapToInt(rank -> rank.runner.scratchBytes()).max().orElseThrow();
    }

    int mostPeersOfAnyRank() {
        return ranks.stream().mapToInt(rank -> rank.pipes.size()).max().orElseThrow();
    }

    private final class Rank {
        final int rank;
        final Planner planner;
        final PlanInterpreter runner;
        final Map<Integer, Pipe> pipes = new HashMap<>();

        Rank(int rank) {
            this.rank = rank;
            planner = new Planner(topology(rank), Ranks.all(hosts.length), reducers, Runnable::run);
            runner = new PlanInterpreter(
                    new DataPipes(hosts.length, peer -> pipes.computeIfAbsent(peer, first -> new ToyPipe(rank, peer))),
                    deterministic);
        }
    }

    private final class ToyPipe implements Pipe {
        private final Route route;
        private final boolean crossesNetwork;
        private final Deque<ByteBuffer> out;
        private final Deque<ByteBuffer> in;
        private Packet claimed;

        ToyPipe(int rank, int peer) {
            route = new Route(rank, peer);
            crossesNetwork = hosts[rank] != hosts[peer];
            out = queues.computeIfAbsent(route, unused -> new ArrayDeque<>());
            in = queues.computeIfAbsent(new Route(peer, rank), unused -> new ArrayDeque<>());
        }

        @Override
        public Packet claim() {
            claimed = Packet.onHeap(TUNING.data().slotBytes()).acceptingLoans(crossesNetwork ? 1 : Integer.MAX_VALUE);
            return out.size() < TUNING.data().slots() ? claimed : null;
        }

        @Override
        public void commit(int lengthBytes) {
            ByteBuffer loan = claimed.takeLoan();
            out.add(loan != null ? loan : claimed.moveTo(0, lengthBytes).bytes());
            if (crossesNetwork) {
                networkBytesByHost.merge(hosts[route.from], (long) lengthBytes, Long::sum);
            }
        }

        @Override
        public boolean isFlushed() {
            return true;
        }

        @Override
        public Packet peek() {
            return in.isEmpty() ? null : new Packet(in.element());
        }

        @Override
        public void release() {
            in.remove();
        }

        @Override
        public String endReason() {
            return null;
        }
    }
}
