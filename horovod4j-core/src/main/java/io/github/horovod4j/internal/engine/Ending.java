package io.github.horovod4j.internal.engine;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.health.JobFailure;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What a rank does as its job ends. The cause may be a full heap, so a reserve is given up first, pending calls are
 * failed without allocating, and a duty that still lacks memory is passed over and tried again.
 */
final class Ending {
    /** Each failed allocation costs a full collection. */
    static final long RETRY_NANOS = Duration.ofMillis(200).toNanos();

    /** At least a region of G1, which makes room only in whole ones. */
    private static final int RESERVE_BYTES =
            (int) Math.max(1 << 20, Math.min(32 << 20, Runtime.getRuntime().maxMemory() / 2048));

    /** The heap is the JVM's, so all jobs share this. */
    private static final AtomicReference<byte @Nullable []> RESERVE = new AtomicReference<>();

    /** How the job has ended, or null while it runs. Any thread may read it. */
    volatile @Nullable JobFailure end;

    private final RankContext context;
    private final JobFailure heapFull;
    private final List<Consumer<JobFailure>> duties;
    private JobFailure cause;

    /** One bit for each of the duties. */
    private int done;

    private long lastTryNanos;

    /** How long nothing has got on, less any long pause of this rank's own. */
    private long waitedNanos;

    Ending(RankContext context, Services services, Consumer<JobFailedException> onFailure) {
        PendingRequests requests = context.requests();
        this.context = context;
        heapFull = JobFailure.heapFull(context.rank());
        cause = heapFull;
        RESERVE.updateAndGet(held -> held == null ? new byte[RESERVE_BYTES] : held);
        // Peers come before the callers, who may exit as soon as they know.
        duties = List.of(
                how -> requests.takeWithoutSubmitting(),
                context.heartbeats()::announce,
                ifFailed(onFailure),
                ifFailed(failure -> context.transport().returnLoans()),
                ifFailed(failure -> context.recorder()
                        .failed(
                                failure,
                                requests.accepted().map(request -> request.span).toList(),
                                context.clock().getAsLong())),
                how -> end = how,
                how -> requests.failAll(how.exception()),
                how -> services.fail(how.exception()));
    }

    private static Consumer<JobFailure> ifFailed(Consumer<JobFailedException> duty) {
        return how -> {
            if (how.kind() != JobFailure.Kind.CLOSED) {
                duty.accept(how.exception());
            }
        };
    }

    void begin(Throwable thrown) {
        if (thrown instanceof OutOfMemoryError) {
            RESERVE.set(null);
        }
        try {
            cause = JobFailure.of(context.rank(), thrown);
        } catch (Throwable noRoom) {
            cause = heapFull;
        }
        resume();
        lastTryNanos = context.clock().getAsLong();
    }

    /** Sends on what the peers are still to get, and returns whether that is all done, or has been given up. */
    boolean drain() {
        long nowNanos = context.clock().getAsLong();
        waitedNanos += Math.min(nowNanos - lastTryNanos, context.heartbeats().intervalNanos());
        lastTryNanos = nowNanos;
        try {
            if (resume()) {
                context.transport().poll();
                if (context.controlPipes().drain()) {
                    waitedNanos = 0;
                }
                return !context.controlPipes().hasUnsent() || nanosLeft() == 0;
            }
        } catch (OutOfMemoryError | JobFailedException stillShort) {
            // The program may yet make room.
        }
        return nanosLeft() == 0;
    }

    /** Returns how much longer a peer that takes nothing is waited for. */
    long nanosLeft() {
        long limitNanos = cause.kind() == JobFailure.Kind.CLOSED || !isDone()
                ? context.heartbeats().timeoutNanos()
                : context.heartbeats().slowestMessageNanos();
        return Math.max(0, limitNanos - waitedNanos);
    }

    /** Until then the transport must not run, since it may still hold a loan. */
    boolean isDone() {
        return Integer.bitCount(done) == duties.size();
    }

    private boolean resume() {
        for (int duty = 0; duty < duties.size(); duty++) {
            if ((done & 1 << duty) == 0 && attempt(duties.get(duty))) {
                done |= 1 << duty;
                waitedNanos = 0;
            }
        }
        return isDone();
    }

    /** Returns false if it is worth another try. */
    private boolean attempt(Consumer<JobFailure> duty) {
        try {
            try {
                duty.accept(cause);
            } catch (RuntimeException | LinkageError | AssertionError second) {
                cause.exception().addSuppressed(second);
            }
            return true;
        } catch (Throwable noRoom) {
            RESERVE.set(null);
            return false;
        }
    }
}
