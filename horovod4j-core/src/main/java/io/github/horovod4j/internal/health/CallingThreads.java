package io.github.horovod4j.internal.health;

import io.github.horovod4j.internal.op.Completion;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The threads that have used a job, and whether any of them could still make a call. Thread-safe. */
public final class CallingThreads {
    private final Map<Thread, Optional<Completion>> awaitedByThread = new ConcurrentHashMap<>();
    private final AtomicInteger expected = new AtomicInteger();
    private volatile @Nullable Thread latest;

    /** Notes that the current thread uses the job. */
    public void arrive() {
        Thread current = Thread.currentThread();
        if (!current.equals(latest)) {
            awaitedByThread.putIfAbsent(current, Optional.empty());
            latest = current;
        }
    }

    /** Notes that the current thread now waits with no time limit. */
    public void waitFor(Completion call) {
        awaitedByThread.put(Thread.currentThread(), Optional.of(call));
    }

    public void stopWaiting() {
        awaitedByThread.put(Thread.currentThread(), Optional.empty());
    }

    /** Notes that the current thread, which is a worker of the library's own, is done with the job for now. */
    public void leave() {
        latest = null;
        awaitedByThread.remove(Thread.currentThread());
    }

    /** Promises a call from some thread, or with -1 takes that back. */
    public void expect(int calls) {
        expected.addAndGet(calls);
    }

    /** Tells whether every thread waits with no limit. A rank with none left is idle, and may get a new one. */
    boolean areAllBlocked() {
        awaitedByThread.keySet().removeIf(thread -> !thread.isAlive());
        return expected.get() == 0
                && !awaitedByThread.isEmpty()
                && awaitedByThread.values().stream()
                        .allMatch(
                                awaited -> awaited.isPresent() && !awaited.get().isDone());
    }

    Stream<Completion> awaited() {
        return awaitedByThread.values().stream().flatMap(Optional::stream);
    }
}
