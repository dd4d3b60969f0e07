package io.github.horovod4j.internal.engine;

import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.internal.transport.PipeShape;
import io.github.horovod4j.internal.transport.Transport;
import io.github.horovod4j.internal.transport.Tuning;
import io.github.horovod4j.internal.transport.tcp.EmbeddedSocket;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Random;

/** Pipes with tiny slots and random delays, on a clock that the test turns. Ranks can crash or be cut off. */
final class SimulatedNetwork {
    /** So small that messages come in pieces, and a few elements fill a ring. */
    private static final Tuning TUNING = new Tuning(new PipeShape(2, 48), new PipeShape(3, 32), 2, 112, false);

    private static final long MILLISECOND = 1_000_000;

    private record Route(int from, int to, int lane) {}

    private record InFlight(ByteBuffer bytes, long dueNanos) {}

    private final Map<Integer, BitSet> callersByRank = new HashMap<>();
    private final Random random;
    private final boolean streams;
    private final Map<Route, Deque<InFlight>> queues = new LinkedHashMap<>();
    private final BitSet closed = new BitSet();
    private final BitSet slow = new BitSet();
    private final Map<Integer, Long> noMemoryUntilNanos = new HashMap<>();
    private final BitSet cutOff = new BitSet();
    private final Map<Integer, Integer> pipesByRank = new HashMap<>();
    private final Map<Integer, Long> controlBytesByRank = new HashMap<>();
    private long nowNanos = Long.MAX_VALUE - 30 * MILLISECOND;
    private long digest;

    SimulatedNetwork(Random random, boolean streams) {
        this.random = random;
        this.streams = streams;
    }

    /** The clock starts just short of overflowing, as {@code System.nanoTime} may. */
    long nowNanos() {
        return nowNanos;
    }

    void pass(long nanos) {
        nowNanos += nanos;
    }

    /** Sums up every byte that has been sent, with its route and time. */
    long digest() {
        return digest;
    }

    void close(int rank) {
        closed.set(rank);
    }

    /** Ends a rank's pipes, and may lose the last that it sent, even from the middle of a packet. */
    void crash(int rank) {
        close(rank);
        queues.forEach((route, queue) -> {
            while (route.from == rank && !queue.isEmpty() && !isDue(queue.getLast()) && random.nextBoolean()) {
                queue.removeLast();
            }
        });
    }

    /** Moves a rank to the far side of a partition, across which nothing arrives any more. */
    void cutOff(int rank) {
        cutOff.set(rank);
    }

    void slowDown(int rank) {
        slow.set(rank);
    }

    /** Has some of a rank's calls to its transport throw, as they do on a full heap. */
    void fillHeap(int rank, long nanos) {
        noMemoryUntilNanos.put(rank, nowNanos + nanos);
    }

    private void allocate(int rank) {
        if (noMemoryUntilNanos.getOrDefault(rank, nowNanos) - nowNanos > 0 && random.nextInt(3) == 0) {
            throw new OutOfMemoryError("Java heap space");
        }
    }

    int mostPipesOfAnyRank() {
        return Collections.max(pipesByRank.values());
    }

    /** Counts both what a rank sent and what it was sent. */
    long mostControlBytesOfAnyRank() {
        return Collections.max(controlBytesByRank.values());
    }

    private boolean isDue(InFlight sent) {
        return nowNanos - sent.dueNanos >= 0;
    }

    SteppedTransport transport(int rank) {
        Map<Route, Pipe> pipes = new HashMap<>();
        List<StreamPipe> sockets = new ArrayList<>();
        return new SteppedTransport(TUNING) {
            @Override
            public Optional<int[]> callers() {
                return Optional.of(
                        callersByRank.getOrDefault(rank, new BitSet()).stream().toArray());
            }

            @Override
            public Pipe open(int peer, int lane) {
                allocate(rank);
                if (lane == CONTROL_LANE && cutOff.get(rank) == cutOff.get(peer)) {
                    callersByRank.computeIfAbsent(peer, unused -> new BitSet()).set(rank);
                }

                return pipes.computeIfAbsent(
                        new Route(rank, peer, lane), route -> streams ? socket(route) : new PacketPipe(route));
            }

            private Pipe socket(Route route) {
                StreamPipe socket = new StreamPipe(route);
                sockets.add(socket);
                return socket;
            }

            @Override
            public void poll() {
                sockets.forEach(StreamPipe::poll);
            }

            @Override
            public void returnLoans() {
                allocate(rank);
            }
        };
    }

    /** One end of a link, which keeps what is sent in order and delays each piece. */
    private abstract class End implements Pipe {
        final PipeShape shape;
        final Deque<InFlight> out;
        final Deque<InFlight> in;
        final Route route;

        End(Route route) {
            this.route = route;
            pipesByRank.merge(route.from, 1, Integer::sum);
            shape = TUNING.shapeOf(route.lane);
            out = queues.computeIfAbsent(route, unused -> new ArrayDeque<>());
            in = queues.computeIfAbsent(new Route(route.to, route.from, route.lane), unused -> new ArrayDeque<>());
        }

        void send(ByteBuffer bytes) {
            boolean isSlow = slow.get(route.from) || slow.get(route.to);
            long delayNanos = random.nextLong((isSlow ? 1000 : random.nextInt(25) == 0 ? 12 : 1) * MILLISECOND);
            out.add(new InFlight(bytes, nowNanos + delayNanos));
            digest = 31 * digest + Objects.hash(route.from, route.to, route.lane, bytes, nowNanos);
            if (route.lane == Transport.CONTROL_LANE) {
                controlBytesByRank.merge(route.from, (long) bytes.remaining(), Long::sum);
                controlBytesByRank.merge(route.to, (long) bytes.remaining(), Long::sum);
            }
        }

        /** Returns the oldest piece, if it has arrived. */
        ByteBuffer arrived() {
            if (in.isEmpty() || isCut() || !isDue(in.element())) {
                return null;
            }

            return in.element().bytes;
        }

        /** A pipe that is cut never ends: it is only silent. */
        String endReasonIf(boolean allHasArrived) {
            return allHasArrived && !isCut() ? "its connection closed" : null;
        }

        boolean peerHasClosed() {
            return closed.get(route.to);
        }

        private boolean isCut() {
            return cutOff.get(route.from) != cutOff.get(route.to);
        }
    }

    /** Whole packets, as in shared memory. */
    private final class PacketPipe extends End {
        private Packet claimed;
        private Packet shown;

        PacketPipe(Route route) {
            super(route);
        }

        @Override
        public Packet claim() {
            allocate(route.from);
            claimed = claimed == null ? Packet.onHeap(shape.slotBytes()) : claimed;
            return out.size() < shape.slots() ? claimed : null;
        }

        @Override
        public void commit(int lengthBytes) {
            send(ByteBuffer.allocate(lengthBytes)
                    .put(claimed.bytes().limit(lengthBytes))
                    .flip());
        }

        @Override
        public boolean isFlushed() {
            return true;
        }

        @Override
        public Packet peek() {
            ByteBuffer bytes = arrived();
            if (bytes == null) {
                return null;
            }
            allocate(route.from);
            shown = shown == null ? Packet.onHeap(shape.slotBytes()) : shown;
            shown.moveTo(0, bytes.limit()).bytes().put(bytes.array());
            return shown;
        }

        @Override
        public void release() {
            in.remove();
        }

        @Override
        public String endReason() {
            return endReasonIf(peerHasClosed() && in.stream().allMatch(SimulatedNetwork.this::isDue));
        }
    }

    /** The production pipe of a socket, whose bytes arrive cut at random places. */
    private final class StreamPipe extends End {
        private static final int KERNEL_PIECES = 6;

        private final EmbeddedSocket socket;

        StreamPipe(Route route) {
            super(route);
            socket = EmbeddedSocket.open(shape);
        }

        void poll() {
            write();
            for (ByteBuffer bytes; socket.isReading() && (bytes = arrived()) != null; ) {
                socket.read(bytes);
                if (!bytes.hasRemaining()) {
                    in.remove();
                }
            }
        }

        private void write() {
            for (byte[] frame; out.size() < KERNEL_PIECES && (frame = socket.takeWritten()) != null; ) {
                for (int start = 0, length; start < frame.length; start += length) {
                    length = Math.min(frame.length - start, 1 + random.nextInt(frame.length));
                    send(ByteBuffer.wrap(frame, start, length));
                }
            }
        }

        @Override
        public Packet claim() {
            allocate(route.from);
            return socket.pipe().claim();
        }

        @Override
        public void commit(int lengthBytes) {
            socket.pipe().commit(lengthBytes);
            write();
        }

        @Override
        public boolean isFlushed() {
            // A socket whose peer has gone fails its writes, and so holds none.
            return socket.pipe().isFlushed() || endReason() != null;
        }

        @Override
        public Packet peek() {
            return socket.pipe().peek();
        }

        @Override
        public void release() {
            socket.pipe().release();
        }

        @Override
        public String endReason() {
            return endReasonIf(peerHasClosed() && in.isEmpty());
        }
    }
}
