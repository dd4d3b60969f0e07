package io.github.horovod4j.internal.engine;

import io.github.horovod4j.error.HorovodException;
import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.op.Collective;
import io.github.horovod4j.internal.op.Request;
import io.github.horovod4j.internal.trace.Recorder;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A rank's requests, from the caller's hand to their end. They are linked through themselves, so that they cost no
 * allocation, and the collector has only one long-lived object to track that points to them.
 */
final class PendingRequests implements Request.Completer {
    private final Recorder recorder;
    private final AtomicLong count = new AtomicLong();

    /** The requests that callers have added and the engine has not taken, linked by {@code older}. */
    private final AtomicReference<@Nullable Request> newestAdded = new AtomicReference<>();

    /** Those that it has taken. */
    private @Nullable Request newest;

    private long takenCount;
    private long endedCount;

    PendingRequests(Recorder recorder) {
        this.recorder = recorder;
    }

    /** Any thread may call this. */
    void add(Request request) {
        count.incrementAndGet();
        do {
            request.older = newestAdded.get();
        } while (!newestAdded.compareAndSet(request.older, request));
    }

    /** Any thread may call this. */
    boolean hasUntaken() {
        return newestAdded.get() != null;
    }

    /** Counts those that have been added and have not ended, refusals among them. Any thread may call this. */
    long count() {
        return count.get();
    }

    long takenCount() {
        return takenCount;
    }

    /** Counts the requests that have ended, and the stand-ins. */
    long endedCount() {
        return endedCount;
    }

    /** Hands each new request to its pipeline, and returns whether there was any. */
    boolean submitAll(long nowNanos) {
        Request request = take();
        boolean any = request != null;
        while (request != null) {
            Request next = request.newer;
            request.target.submit(request, nowNanos);
            request = next;
        }
        return any;
    }

    /** Returns the oldest of the new requests. All are linked in first, so that a fault in one cannot lose the rest. */
    private @Nullable Request take() {
        Request last = hasUntaken() ? newestAdded.getAndSet(null) : null;
        if (last == null) {
            return null;
        }
        Request first = last;
        for (takenCount++; first.older != null; takenCount++) {
            first.older.newer = first;
            first = first.older;
        }
        first.older = newest;
        if (newest != null) {
            newest.newer = first;
        }
        newest = last;
        return first;
    }

    /** The record comes first, so that a caller who is done finds its call counted. */
    @Override
    public void complete(Request request, @Nullable HorovodException failure, long nowNanos) {
        endedCount++;
        if (!request.isStandIn()) {
            count.decrementAndGet();
            recorder.ended(request.span, request.inputBytes(), failure, nowNanos);
            request.end(failure);
            // Last, so that a fault in the lines above leaves the request where the end of the job will find it.
            unlink(request);
        }
    }

    private void unlink(Request request) {
        if (request.older != null) {
            request.older.newer = request.newer;
        }
        if (request.newer != null) {
            request.newer.older = request.older;
        } else {
            newest = request.older;
        }
        request.older = null;
        request.newer = null;
    }

    /** Lets go of what a process set that has been removed leaves behind, which is refusals that no peer matched. */
    void forget(int processSetId) {
        for (Request request : taken()) {
            if (request.target.processSetId() == processSetId) {
                count.decrementAndGet();
                unlink(request);
            }
        }
    }

    /** Returns those that somebody may be waiting for, the oldest first. A refusal only tells the other ranks. */
    Stream<Request> accepted() {
        return taken().stream().filter(request -> request.signature().collective() != Collective.REFUSED);
    }

    private List<Request> taken() {
        List<Request> taken = new ArrayList<>();
        for (Request request = newest; request != null; request = request.older) {
            taken.add(request);
        }
        Collections.reverse(taken);
        return taken;
    }

    /** Takes the new requests, which will never run, so that the end of the job lists them too. */
    void takeWithoutSubmitting() {
        take();
    }

    void failAll(JobFailedException cause) {
        for (Request request = newest; request != null; request = newest) {
            request.end(cause);
            unlink(request);
        }
        failUntaken(cause);
    }

    /** Any thread may call this. */
    void failUntaken(JobFailedException cause) {
        Request request = newestAdded.getAndSet(null);
        while (request != null) {
            Request older = request.older;
            request.older = null;
            request.end(cause);
            request = older;
        }
    }
}
