package io.github.horovod4j.internal.transport.inprocess;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.config.Backend;
import io.github.horovod4j.internal.memory.OffHeap;
import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.internal.transport.PipeShape;
import io.github.horovod4j.internal.transport.Transport;
import io.github.horovod4j.internal.transport.Tuning;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Connects ranks of one JVM, with no socket or file. A pipe owns no buffers: it hands over those of its ranks, so
 * memory follows what is in flight, and not the number of pairs.
 */
public final class InProcessNetwork {
    private static final int MAX_POOLED_BUFFERS = 32;

    private record Route(int peer, int lane) {}

    private final Tuning tuning;
    private final Queue<Packet> controlPool = new ArrayBlockingQueue<>(MAX_POOLED_BUFFERS);
    private final Queue<Packet> dataPool = new ArrayBlockingQueue<>(MAX_POOLED_BUFFERS);
    private final List<Endpoint> endpoints;

    public InProcessNetwork(int size, Tuning tuning) {
        this.tuning = tuning;
        endpoints = IntStream.range(0, size).mapToObj(Endpoint::new).toList();
    }

    public Transport transport(int rank) {
        return endpoints.get(rank);
    }

    /** One rank's buffers of one size. It writes next in the one that it read last, which is in its cache. */
    private static final class Buffers {
        private final PipeShape shape;
        private final Queue<Packet> pool;
        private @Nullable Packet spare;

        Buffers(PipeShape shape, Queue<Packet> pool) {
            this.shape = shape;
            this.pool = pool;
        }

        Packet take() {
            Packet buffer = spare == null ? pool.poll() : spare;
            spare = null;
            return buffer == null
                    ? new Packet(OffHeap.allocateAligned(shape.slotBytes()))
                    : buffer.moveTo(0, shape.slotBytes());
        }

        void give(Packet buffer) {
            if (spare != null) {
                pool.offer(spare);
            }
            spare = buffer;
        }

        /** Such a packet travels as a copy, so as not to hold a whole buffer. */
        boolean isSmall(int lengthBytes) {
            return lengthBytes <= shape.slotBytes() / 64;
        }
    }

    /** The packets on their way to one rank from another. An empty slot is null. */
    private static final class Ring {
        final AtomicReferenceArray<@Nullable Packet> slots;
        volatile boolean isWriterWaiting;

        Ring(PipeShape shape) {
            slots = new AtomicReferenceArray<>(shape.slots());
        }
    }

    private static final class PipeEnd implements Pipe {
        private final Endpoint peer;
        private final Buffers buffers;
        private final Ring outgoing;
        private final Ring incoming;
        private int outgoingSlot;
        private int incomingSlot;
        private @Nullable Packet claimed;

        PipeEnd(Endpoint peer, Buffers buffers, Ring outgoing, Ring incoming) {
            this.peer = peer;
            this.buffers = buffers;
            this.outgoing = outgoing;
            this.incoming = incoming;
        }

        @Override
        public @Nullable Packet claim() {
            if (claimed == null && hasRoom()) {
                claimed = buffers.take();
            }
            return claimed;
        }

        /** Either the second look sees a release, or the reader sees that it must wake this rank. */
        private boolean hasRoom() {
            if (outgoing.slots.get(outgoingSlot) == null) {
                return true;
            }
            outgoing.isWriterWaiting = true;
            return outgoing.slots.get(outgoingSlot) == null;
        }

        @Override
        public void commit(int lengthBytes) {
            Packet written = requireNonNull(claimed);
            Packet sent = written;
            if (buffers.isSmall(lengthBytes)) {
                sent = Packet.onHeap(lengthBytes);
                sent.fill(written, lengthBytes);
                buffers.give(written);
            }
            claimed = null;
            outgoing.slots.set(outgoingSlot, sent.moveTo(0, lengthBytes));
            outgoingSlot = (outgoingSlot + 1) % outgoing.slots.length();
            peer.wakeUpIfAsleep();
        }

        @Override
        public boolean isFlushed() {
            return true;
        }

        @Override
        public @Nullable Packet peek() {
            return incoming.slots.get(incomingSlot);
        }

        @Override
        public void release() {
            Packet read = requireNonNull(incoming.slots.getAndSet(incomingSlot, null));
            incomingSlot = (incomingSlot + 1) % incoming.slots.length();
            if (!buffers.isSmall(read.lengthBytes())) {
                buffers.give(read);
            }
            if (incoming.isWriterWaiting) {
                incoming.isWriterWaiting = false;
                peer.wakeUpIfAsleep();
            }
        }

        @Override
        public @Nullable String endReason() {
            return peer.isClosed ? "it closed the pipe" : null;
        }
    }

    private final class Endpoint implements Transport {
        private final int rank;
        private final Buffers control = new Buffers(tuning.control(), controlPool);
        private final Buffers data = new Buffers(tuning.data(), dataPool);
        private final Map<Route, Ring> incoming = new ConcurrentHashMap<>();
        private final Map<Route, PipeEnd> pipes = new ConcurrentHashMap<>();
        private final Semaphore wakeUps = new Semaphore(0);
        private volatile boolean isAsleep;
        private volatile boolean isClosed;

        Endpoint(int rank) {
            this.rank = rank;
        }

        @Override
        public Backend backend() {
            return Backend.IN_PROCESS;
        }

        @Override
        public Tuning tuning() {
            return tuning;
        }

        @Override
        public Pipe open(int peer, int lane) {
            Endpoint other = endpoints.get(peer);
            return pipes.computeIfAbsent(
                    new Route(peer, lane),
                    route -> new PipeEnd(
                            other,
                            lane == CONTROL_LANE ? control : data,
                            other.ringFrom(new Route(rank, lane)),
                            ringFrom(route)));
        }

        private Ring ringFrom(Route route) {
            return incoming.computeIfAbsent(route, unused -> new Ring(tuning.shapeOf(route.lane)));
        }

        @Override
        public void poll() {}

        @Override
        public void sleep(long maxNanos, BooleanSupplier lastLook) {
            isAsleep = true;
            try {
                if (!lastLook.getAsBoolean() && wakeUps.tryAcquire(maxNanos, TimeUnit.NANOSECONDS)) {
                    wakeUps.drainPermits();
                }
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
            isAsleep = false;
        }

        private void wakeUpIfAsleep() {
            if (isAsleep) {
                wakeUp();
            }
        }

        @Override
        public void wakeUp() {
            wakeUps.release();
        }

        @Override
        public boolean allowsAnyThread() {
            return true;
        }

        @Override
        public void close(long lingerNanos) {
            isClosed = true;
            incoming.keySet().forEach(route -> endpoints.get(route.peer).wakeUp());
        }
    }
}
