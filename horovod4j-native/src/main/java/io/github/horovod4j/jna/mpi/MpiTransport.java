package io.github.horovod4j.jna.mpi;

import io.github.horovod4j.config.Backend;
import io.github.horovod4j.internal.log.Log;
import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.internal.transport.PipeShape;
import io.github.horovod4j.internal.transport.Transport;
import io.github.horovod4j.internal.transport.Tuning;
import io.github.horovod4j.jna.binding.MpiException;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Executor;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One job's pipes on MPI point-to-point.
 *
 * <p>MPI cannot wake a sleeping thread, so a sleep here is a nap that grows with the silence before it. A rank that
 * waits in a call naps briefly. One with no call has only heartbeats and failures to hear, and naps long.
 */
final class MpiTransport implements Transport {
    /** The process that lends a job its thread and its communicator. */
    interface Host {
        Executor thread();

        /** Runs on that thread. {@code answered} tells whether every peer in use has confirmed the end. */
        void closed(boolean answered);
    }

    private static final int KIB = 1024;

    private static final Tuning TUNING =
            new Tuning(new PipeShape(4, 16 * KIB), new PipeShape(3, 128 * KIB), 1, 8 * KIB);

    private static final long MIN_NAP_NANOS = 10_000;
    private static final long MAX_BUSY_NAP_NANOS = Duration.ofMillis(1).toNanos();
    private static final long MAX_IDLE_NAP_NANOS = Duration.ofMillis(50).toNanos();

    /** A call returns late by at most this fraction of the time that it has waited. */
    private static final int SILENCE_PER_BUSY_NAP = 16;

    private record Address(int peer, int lane) {}

    private final Traffic traffic;
    private final int maxTag;
    private final Host host;
    private final Thread thread = Thread.currentThread();
    private final Map<Address, MpiPipe> pipes = new HashMap<>();
    private long messagesSeen;
    private long silentSinceNanos = System.nanoTime();
    private volatile boolean woken;

    /** Must be called on the host's thread. */
    MpiTransport(Traffic traffic, int maxTag, Host host) {
        this.traffic = traffic;
        this.maxTag = maxTag;
        this.host = host;
    }

    @Override
    public Backend backend() {
        return Backend.MPI;
    }

    @Override
    public Tuning tuning() {
        return TUNING;
    }

    @Override
    public Pipe open(int peer, int lane) {
        if (lane > maxTag) {
            throw new IllegalStateException(
                    "This MPI has tags for " + maxTag + " communicators in one job. Make fewer process sets.");
        }
        return pipe(peer, lane, lane == CONTROL_LANE ? null : pipe(peer, CONTROL_LANE, null));
    }

    private MpiPipe pipe(int peer, int lane, @Nullable MpiPipe control) {
        return pipes.computeIfAbsent(
                new Address(peer, lane), address -> new MpiPipe(traffic, peer, lane, TUNING.shapeOf(lane), control));
    }

    /** MPI moves everything whenever a pipe asks about anything, and a rank is always asking its control pipes. */
    @Override
    public void poll() {}

    @Override
    public void sleep(long maxNanos, BooleanSupplier lastLook) {
        if (!lastLook.getAsBoolean() && !woken) {
            LockSupport.parkNanos(
                    this, Math.min(maxNanos, Math.min(MAX_IDLE_NAP_NANOS, MIN_NAP_NANOS + silentNanos())));
        }
        woken = false;
    }

    @Override
    public long maxBusySleepNanos() {
        return Math.min(MAX_BUSY_NAP_NANOS, MIN_NAP_NANOS + silentNanos() / SILENCE_PER_BUSY_NAP);
    }

    private long silentNanos() {
        long nowNanos = System.nanoTime();
        if (messagesSeen != traffic.messageCount()) {
            messagesSeen = traffic.messageCount();
            silentSinceNanos = nowNanos;
        }
        return nowNanos - silentSinceNanos;
    }

    @Override
    public void wakeUp() {
        woken = true;
        LockSupport.unpark(thread);
    }

    @Override
    public boolean allowsAnyThread() {
        return false;
    }

    @Override
    public Optional<Executor> ownThread() {
        return Optional.of(host.thread());
    }

    @Override
    public void close(long lingerNanos) {
        List<MpiPipe> controls = pipes.entrySet().stream()
                .filter(entry -> entry.getKey().lane == CONTROL_LANE)
                .map(Map.Entry::getValue)
                .toList();
        boolean answered = false;
        try {
            controls.forEach(MpiPipe::finish);
            answered = Deadline.in(Duration.ofNanos(lingerNanos))
                    .await(() ->
                            controls.stream().filter(pipe -> !pipe.isOver()).count() == 0);
            pipes.values().forEach(MpiPipe::abandon);
            traffic.reap();
        } catch (MpiException e) {
            Log.debug("While the job closed, " + e.getMessage() + ".");
        } finally {
            host.closed(answered);
        }
    }
}
