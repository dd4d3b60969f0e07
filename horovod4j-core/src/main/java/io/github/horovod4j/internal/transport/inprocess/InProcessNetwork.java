package io.github.horovod4j.internal.transport.inprocess;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.config.Backend;
import io.github.horovod4j.internal.memory.OffHeap;
import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.internal.transport.PipeShape;
import io.github.horovod4j.internal.transport.Transport;
import io.github.horovod4j.internal.transport.Tuning;
import io.github.horovod4j.internal.transport.slots.SlotPipe;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;

/** Connects ranks of one JVM with the same slot pipes that processes use, and no socket or file. */
public final class InProcessNetwork {
    private static final String CLOSED = "it closed the pipe";

    private record Route(int from, int to, int lane) {}

    private final Tuning tuning;
    private final List<Endpoint> endpoints;
    private final Map<Route, SlotPipe> pipes = new HashMap<>();
    private final BitSet closed = new BitSet();

    public InProcessNetwork(int size, Tuning tuning) {
        this.tuning = tuning;
        endpoints = IntStream.range(0, size).mapToObj(Endpoint::new).toList();
    }

    public Transport transport(int rank) {
        return endpoints.get(rank);
    }

    private synchronized SlotPipe connect(Route route) {
        if (!pipes.containsKey(route)) {
            PipeShape shape = tuning.shapeOf(route.lane);
            ByteBuffer region = OffHeap.allocateAligned(SlotPipe.regionBytes(shape));
            pipes.put(route, new SlotPipe(region, shape, true, endpoints.get(route.to)::wakeUp));
            pipes.put(
                    new Route(route.to, route.from, route.lane),
                    new SlotPipe(region, shape, false, endpoints.get(route.from)::wakeUp));
        }
        SlotPipe pipe = requireNonNull(pipes.get(route));
        if (closed.get(route.to)) {
            pipe.end(CLOSED);
        }
        return pipe;
    }

    private synchronized void disconnect(int rank) {
        closed.set(rank);
        pipes.forEach((route, pipe) -> {
            if (route.to == rank) {
                pipe.end(CLOSED);
                endpoints.get(route.from).wakeUp();
            }
        });
    }

    private final class Endpoint implements Transport {
        private final int rank;
        private final List<SlotPipe> opened = new ArrayList<>();
        private final Semaphore wakeUps = new Semaphore(0);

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
            SlotPipe pipe = connect(new Route(rank, peer, lane));
            if (!opened.contains(pipe)) {
                opened.add(pipe);
            }
            return pipe;
        }

        @Override
        public void poll() {}

        @Override
        public void sleep(long maxNanos, BooleanSupplier lastLook) {
            opened.forEach(SlotPipe::announceSleep);
            try {
                if (!lastLook.getAsBoolean() && wakeUps.tryAcquire(maxNanos, TimeUnit.NANOSECONDS)) {
                    wakeUps.drainPermits();
                }
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
            }
            opened.forEach(SlotPipe::announceAwake);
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
            disconnect(rank);
        }
    }
}
