package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.error.HorovodException;
import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.negotiation.Call;
import io.github.horovod4j.internal.negotiation.Extent;
import io.github.horovod4j.internal.negotiation.Signature;
import io.github.horovod4j.internal.negotiation.Topic;
import io.github.horovod4j.internal.negotiation.Turnout;
import io.github.horovod4j.internal.trace.Span;
import io.github.horovod4j.tensor.Reduction;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/** A call on its way through the runtime. It ends exactly once, and after that its tensor is never touched. */
public final class Request implements Call {
    private static final VarHandle WATCHERS = watchersHandle();

    /** Marks the end of a request. What it ended with is written before this, and read after. */
    private static final Watcher ENDED = new Watcher(() -> {}, null);

    /** A stack of things to run at the end. They run on the thread that drives the job, so they only wake others. */
    private record Watcher(Runnable action, @Nullable Watcher next) {}

    private final Group group;
    private final Span span;
    private final Operands operands;
    private final boolean urgent;
    private Turnout turnout = Turnout.FULL;
    private @Nullable HorovodException spoiledBy;
    private @Nullable HorovodException failure;
    private @Nullable Thread lastWaiter;

    @SuppressWarnings("unused")
    private volatile @Nullable Watcher watchers;

    /** Where its name is claimed, if it is. */
    Names.@Nullable Seat seat;

    @Nullable
    Request nextSubmitted;

    /** Its neighbours among the calls {@link InFlight}. */
    @Nullable
    Request older;

    @Nullable
    Request newer;

    Request(Group group, Topic topic, Operands operands, boolean urgent) {
        this.group = group;
        this.operands = operands;
        this.urgent = urgent;
        span = new Span(topic, group.key().scope());
    }

    Request(Group group, String name, Signature signature, Operands operands, boolean urgent) {
        this(group, group.topic(name, signature), operands, urgent);
    }

    private static VarHandle watchersHandle() {
        try {
            return MethodHandles.lookup().findVarHandle(Request.class, "watchers", Watcher.class);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError(e.getMessage(), e);
        }
    }

    Group group() {
        return group;
    }

    Span span() {
        return span;
    }

    @Override
    public Topic topic() {
        return span.topic();
    }

    @Override
    public long patienceNanos() {
        return operands.patienceNanos();
    }

    /** Returns the size of the tensors that this rank gives. */
    long inputBytes() {
        long bytes = topic().bytes();
        for (int part = 0;
                signature().collective().isRagged()
                        && part < signature().parts().size();
                part++) {
            bytes += input(part).length() * input(part).carrier().bytes();
        }
        return bytes;
    }

    @Override
    public @Nullable Extent extent() {
        return operands.extent();
    }

    @Override
    public Memory input(int part) {
        return operands.input(part);
    }

    @Override
    public Memory output(int part, long rows) {
        return operands.output(part, rows);
    }

    Reduction.@Nullable Combiner function() {
        return operands.function();
    }

    @Override
    public void agreed(Turnout agreedTurnout) {
        turnout = agreedTurnout;
    }

    @Override
    public Turnout turnout() {
        return turnout;
    }

    /** Makes the request fail once its transfer has run to the end. The first reason stands. */
    void spoil(OperationFailedException reason) {
        spoiledBy = spoiledBy == null ? reason : spoiledBy;
    }

    @Nullable
    HorovodException spoiledBy() {
        return spoiledBy;
    }

    /** Tells whether this only takes the place of a call, on a rank that has joined. */
    boolean isStandIn() {
        return operands instanceof Operands.Absent;
    }

    @Override
    public boolean isUrgent() {
        return urgent;
    }

    @SuppressWarnings("ReferenceEquality")
    public boolean isDone() {
        return watchers == ENDED;
    }

    /** Throws what the request ended with, if anything, as a new exception with the calling thread's stack. */
    public void throwIfFailed() {
        if (failure != null) {
            throw Failures.copyOf(failure);
        }
    }

    void end(@Nullable HorovodException outcome) {
        failure = outcome;
        group.releaseName(this);
        for (Watcher watcher = (Watcher) WATCHERS.getAndSet(this, ENDED); watcher != null; watcher = watcher.next) {
            watcher.action.run();
        }
    }

    /**
     * Once the job has ended, both the thread that ended it and a late submitter may fail a request, with one cause.
     */
    void endUnlessDone(JobFailedException cause) {
        if (!isDone()) {
            end(cause);
        }
    }

    /** Returns when the request has ended, the time is up, or the thread is interrupted. */
    void parkUntilDone(long timeoutNanos) {
        try {
            // On a pool's thread, such as one that runs a future's callback, this lets another take its place.
            ForkJoinPool.managedBlock(new Parking(timeoutNanos));
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** The same, for a wait too short to be worth a pool's spare thread, which the pool may also refuse. */
    void parkBriefly(long timeoutNanos) {
        Parking parking = new Parking(timeoutNanos);
        while (!parking.isReleasable()) {
            parking.block();
        }
    }

    private final class Parking implements ForkJoinPool.ManagedBlocker {
        private final long startNanos = System.nanoTime();
        private final long timeoutNanos;

        Parking(long timeoutNanos) {
            this.timeoutNanos = timeoutNanos;
            Thread waiter = Thread.currentThread();
            if (timeoutNanos > 0 && !waiter.equals(lastWaiter)) {
                // A loop of timed waits must not pile up watchers.
                lastWaiter = waiter;
                whenDone(() -> LockSupport.unpark(waiter));
            }
        }

        @Override
        public boolean block() {
            LockSupport.parkNanos(Request.this, timeoutNanos - (System.nanoTime() - startNanos));
            return false;
        }

        @Override
        public boolean isReleasable() {
            return isDone() || Thread.currentThread().isInterrupted() || System.nanoTime() - startNanos >= timeoutNanos;
        }
    }

    /** Runs {@code action} when the request ends, or now if it has. */
    @SuppressWarnings("ReferenceEquality")
    void whenDone(Runnable action) {
        for (Watcher head = watchers; head != ENDED; head = watchers) {
            if (WATCHERS.compareAndSet(this, head, new Watcher(action, head))) {
                return;
            }
        }
        action.run();
    }
}
