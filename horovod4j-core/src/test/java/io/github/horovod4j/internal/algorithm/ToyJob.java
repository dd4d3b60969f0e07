package io.github.horovod4j.internal.algorithm;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.internal.kernel.Reducers;
import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.internal.transport.PipeShape;
import io.github.horovod4j.internal.transport.Tuning;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.stream.IntStream;

/**
 * Runs algorithms with nothing around them, on one thread and on the least that a transport may offer: pipes that hold
 * no more than they promise, and that read a loan at the last moment.
 */
final class ToyJob {
    static final Tuning TUNING = new Tuning(new PipeShape(2, 48), new PipeShape(3, 32), 2, 112);

    private record Route(int from, int to) {}

    private final int[] hosts;
    private final Random random;
    private final boolean deterministic;
    private final List<Rank> ranks;
    private final Reducers reducers = new Reducers();
    private final Map<Route, Deque<ByteBuffer>> queues = new HashMap<>();
    private final Map<Integer, Long> networkBytesByHost = new HashMap<>();
    private int mostScratchBytes;

    Tuning tuning = TUNING;

    /** Takes the host of each rank. */
    ToyJob(int[] hosts, Random random, boolean deterministic) {
        this.hosts = hosts;
        this.random = random;
        this.deterministic = deterministic;
        ranks = IntStream.range(0, hosts.length).mapToObj(Rank::new).toList();
    }

    Team team(int rank) {
        return ranks.get(rank);
    }

    Algorithms algorithms(int rank, Tactic tactic) {
        return new Algorithms(ranks.get(rank), reducers, tactic);
    }

    /** Runs each rank's transfer to its end. Ranks move in bursts, so that some get as far ahead as they can. */
    void run(Tactic tactic, BiFunction<Algorithms, Integer, Transfer> plan) {
        List<Transfer> running = new ArrayList<>();
        ranks.forEach(rank -> running.add(plan.apply(algorithms(rank.rank, tactic), rank.rank)));
        while (!running.isEmpty()) {
            int first = random.nextInt(running.size());
            int tried = 0;
            while (tried < running.size() && !burst(running.get((first + tried) % running.size()))) {
                tried++;
            }
            assertThat(tried).as("the ranks that are stuck").isLessThan(running.size());
            running.removeIf(Transfer::isDone);
        }
        assertThat(queues.values()).as("packets left over").allMatch(Deque::isEmpty);
    }

    private boolean burst(Transfer transfer) {
        boolean moved = false;
        for (int turns = 1 << random.nextInt(7); turns > 0 && transfer.advance(); turns--) {
            moved = true;
        }
        return moved || transfer.isDone();
    }

    /** Returns how many bytes each host has sent to others. */
    Map<Integer, Long> networkBytesByHost() {
        return networkBytesByHost;
    }

    int mostScratchBytes() {
        return mostScratchBytes;
    }

    int mostPeersOfAnyRank() {
        return ranks.stream().mapToInt(rank -> rank.pipes.size()).max().orElseThrow();
    }

    private final class Rank implements Team {
        private final int rank;
        private final Map<Integer, Pipe> pipes = new HashMap<>();
        private final Packet scratch = Packet.onHeap(1024);

        Rank(int rank) {
            this.rank = rank;
        }

        @Override
        public int rank() {
            return rank;
        }

        @Override
        public int size() {
            return hosts.length;
        }

        @Override
        public Layout layout() {
            return new Layout(rank, size(), other -> hosts[other]);
        }

        @Override
        public Tuning tuning() {
            return tuning;
        }

        @Override
        public boolean isDeterministic() {
            return deterministic;
        }

        @Override
        public Pipe pipeTo(int peer) {
            return pipes.computeIfAbsent(peer, unused -> new ToyPipe(rank, peer));
        }

        @Override
        public Packet scratch(int bytes) {
            mostScratchBytes = Math.max(mostScratchBytes, bytes);
            return scratch.moveTo(0, bytes);
        }

        @Override
        public void offload(Runnable task) {
            task.run();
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
