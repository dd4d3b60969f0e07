package io.github.horovod4j.internal.health;

import io.github.horovod4j.internal.controller.ControlPipes;
import io.github.horovod4j.internal.op.Ranks;
import io.github.horovod4j.internal.op.Request;
import io.github.horovod4j.internal.transport.wire.WireReader;
import java.time.Duration;
import java.util.BitSet;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Finds a deadlock within seconds, where a stall would take the whole of its deadline.
 *
 * <p>A rank stands still while all its threads are blocked and no data is due to move, so only a message can wake it.
 * The first rank that has not left sends a {@link Probe} round the others, and each that stands still adds its counts
 * of messages and passes it on. If it comes back and the counts match, nothing is under way, however slow the links.
 */
public final class DeadlockDetector {
    /** Leaves a thread that has just been started the time to make its first call. */
    private static final long STILL_AFTER_NANOS = Duration.ofSeconds(2).toNanos();

    private final int rank;
    private final Ranks all;
    private final ControlPipes pipes;
    private final CallingThreads threads;
    private final BooleanSupplier hasWork;
    private final LongSupplier eventCount;
    private final Supplier<Stream<Request>> pending;
    private long eventsSeen = -1;
    private long stillSinceNanos;

    /** The {@code eventCount} grows with each request and message. */
    public DeadlockDetector(
            int rank,
            int size,
            ControlPipes pipes,
            CallingThreads threads,
            BooleanSupplier hasWork,
            LongSupplier eventCount,
            Supplier<Stream<Request>> pending) {
        this.rank = rank;
        this.pipes = pipes;
        this.threads = threads;
        this.hasWork = hasWork;
        this.eventCount = eventCount;
        this.pending = pending;
        all = Ranks.all(size);
    }

    public void tick(long nowNanos) {
        if (isStill(nowNanos)) {
            // Both ends open a pipe that bridges ranks which have left.
            neighbour(1);
            if (isFirst()) {
                visit(new Probe(new BitSet()));
            }
        }
    }

    public void receive(WireReader message, long nowNanos) {
        Probe probe = Probe.read(message, all.size());
        if (isStill(nowNanos)) {
            visit(probe);
        }
    }

    private boolean isStill(long nowNanos) {
        // The threads come first, since one queues its work before it blocks.
        long events = threads.areAllBlocked() && !hasWork.getAsBoolean() ? eventCount.getAsLong() : -1;
        if (events < 0 || events != eventsSeen) {
            eventsSeen = events;
            stillSinceNanos = nowNanos;
        }
        return nowNanos - stillSinceNanos >= STILL_AFTER_NANOS
                && pending.get().noneMatch(request -> nowNanos - request.span.calledNanos < request.patienceNanos);
    }

    private void visit(Probe probe) {
        boolean isBack = probe.visited.get(rank) && isFirst();
        if (isBack && probe.isOnSecondLap) {
            throw probe.explain(rank);
        }
        probe.isOnSecondLap |= isBack && probe.isNothingInFlight(pipes.doEnd());
        if (probe.visited.get(rank) != probe.isOnSecondLap) {
            return;
        }
        int next = neighbour(1);
        if (probe.isOnSecondLap) {
            Stream.concat(threads.awaited(), pending.get()).forEach(call -> probe.mark(call, rank));
        } else {
            probe.visited.set(rank);
            pipes.open().stream().filter(pipe -> !pipe.hasLeft).forEach(pipe -> probe.add(rank, pipe));
            threads.awaited().forEach(call -> probe.add(call, true, all));
            pending.get().forEach(call -> probe.add(call, false, all));
        }
        if (next == rank) {
            visit(probe);
        } else if (probe.isOnSecondLap || !pipes.to(next).hasUnsent()) {
            pipes.send(next, ControlPipes.Kind.PROBE, probe.write());
        }
    }

    private boolean isFirst() {
        return neighbour(-1) >= rank;
    }

    /** Returns the nearest rank, up or down the ring, that is not known to have left. */
    private int neighbour(int direction) {
        int distance = 1;
        while (distance < all.size() && pipes.to(at(direction * distance)).hasLeft) {
            distance++;
        }
        // A pipe takes a moment to tell that its peer has left, so a long gap is tried in doubling strides.
        for (int ahead = distance + 1; ahead < Math.min(2 * distance - 1, all.size()); ahead++) {
            pipes.to(at(direction * ahead));
        }
        return at(direction * distance);
    }

    private int at(int offset) {
        return Math.floorMod(rank + offset, all.size());
    }
}
