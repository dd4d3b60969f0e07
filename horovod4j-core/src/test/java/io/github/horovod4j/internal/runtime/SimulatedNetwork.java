package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.config.Backend;
import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.internal.transport.PipeShape;
import io.github.horovod4j.internal.transport.Transport;
import io.github.horovod4j.internal.transport.Tuning;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.function.BooleanSupplier;

/** Pipes with tiny slots and random delays, on a clock that the test turns. Ranks can crash or be cut off. */
final class SimulatedNetwork {
    /** So small that messages come in pieces, and a few elements fill a ring. */
    private static final Tuning TUNING = new Tuning(new PipeShape(2, 48), new PipeShape(3, 32), 2, 112);

    private static final long MILLISECOND = 1_000_000;

    private record Route(int from, int to, int lane) {}

    private record InFlight(Packet packet, long dueNanos) {}

    private final Random random;
    private final Map<Route, Deque<InFlight>> queues = new HashMap<>();
    private final Map<Integer, Long> closedNanos = new HashMap<>();
    private final BitSet cutOff = new BitSet();
    private final Map<Integer, Set<Route>> pipesByRank = new HashMap<>();
    private final Map<Integer, Long> controlBytesByRank = new HashMap<>();
    private long nowNanos = Long.MAX_VALUE - 3_000 * MILLISECOND;

    SimulatedNetwork(Random random) {
        this.random = random;
    }

    /** The clock starts just short of overflowing, as {@code System.nanoTime} may. */
    long nowNanos() {
        return nowNanos;
    }

    void pass(long nanos) {
        nowNanos += nanos;
    }

    /** Ends a rank's pipes. If it crashed, the last packets that it sent may be lost. */
    void close(int rank, boolean crashed) {
        closedNanos.put(rank, nowNanos);
        queues.forEach((route, queue) -> {
            while (crashed
                    && route.from == rank
                    && !queue.isEmpty()
                    && queue.getLast().dueNanos - nowNanos > 0
                    && random.nextBoolean()) {
                queue.removeLast();
            }
        });
    }

    void cutOff(int rank) {
        cutOff.set(rank);
    }

    int mostPipesOfAnyRank() {
        return pipesByRank.values().stream().mapToInt(Set::size).max().orElse(0);
    }

    /** Counts both what a rank sent and what it was sent. */
    long mostControlBytesOfAnyRank() {
        return Collections.max(controlBytesByRank.values());
    }

    Transport transport(int rank) {
        return new Transport() {
            @Override
            public Backend backend() {
                return Backend.IN_PROCESS;
            }

            @Override
            public Tuning tuning() {
                return TUNING;
            }

            @Override
            public Pipe open(int peer, int lane) {
                pipesByRank.computeIfAbsent(rank, unused -> new HashSet<>()).add(new Route(rank, peer, lane));
                return new SimulatedPipe(new Route(rank, peer, lane));
            }

            @Override
            public void poll() {}

            @Override
            public void sleep(long maxNanos, BooleanSupplier lastLook) {
                throw new AssertionError("An engine never sleeps.");
            }

            @Override
            public void wakeUp() {}

            @Override
            public boolean allowsAnyThread() {
                return true;
            }

            @Override
            public void close(long lingerNanos) {
                SimulatedNetwork.this.close(rank, false);
            }
        };
    }

    private final class SimulatedPipe implements Pipe {
        private final Route route;
        private final PipeShape shape;
        private final Deque<InFlight> out;
        private final Deque<InFlight> in;
        private Packet claimed;

        SimulatedPipe(Route route) {
            this.route = route;
            shape = TUNING.shapeOf(route.lane);
            out = queues.computeIfAbsent(route, unused -> new ArrayDeque<>());
            in = queues.computeIfAbsent(new Route(route.to, route.from, route.lane), unused -> new ArrayDeque<>());
        }

        @Override
        public Packet claim() {
            claimed = claimed == null ? Packet.onHeap(shape.slotBytes()) : claimed;
            return out.size() < shape.slots() ? claimed : null;
        }

        @Override
        public void commit(int lengthBytes) {
            long delayNanos =
                    random.nextInt(20) == 0 ? random.nextLong(20 * MILLISECOND) : random.nextLong(MILLISECOND);
            out.add(new InFlight(claimed.moveTo(0, lengthBytes), nowNanos + delayNanos));
            claimed = null;
            if (route.lane == Transport.CONTROL_LANE) {
                controlBytesByRank.merge(route.from, (long) lengthBytes, Long::sum);
                controlBytesByRank.merge(route.to, (long) lengthBytes, Long::sum);
            }
        }

        @Override
        public boolean isFlushed() {
            return true;
        }

        @Override
        public Packet peek() {
            return in.isEmpty() || isCut() || in.element().dueNanos - nowNanos > 0 ? null : in.element().packet;
        }

        @Override
        public void release() {
            in.remove();
        }

        @Override
        public String endReason() {
            Long closed = closedNanos.get(route.to);
            return closed != null && !isCut() && in.stream().allMatch(packet -> nowNanos - packet.dueNanos >= 0)
                    ? "its connection closed"
                    : null;
        }

        private boolean isCut() {
            return cutOff.get(route.from) || cutOff.get(route.to);
        }
    }
}
