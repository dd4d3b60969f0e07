package io.github.horovod4j.internal.health;

import io.github.horovod4j.internal.op.Completion;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** The threads that have used a job, and whether any of them could still make a call. Thread-safe. */
public final class CallingThreads {
    private final Map<Thread, Optional<Completion>> awaitedByThread = new ConcurrentHashMap<>();
    private final AtomicInteger holds = new AtomicInteger();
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

    /** Promises a call from some thread, until the action that this returns is run. */
    public Runnable hold() {
        holds.incrementAndGet();
        AtomicBoolean released = new AtomicBoolean();
        return () -> {
            if (released.compareAndSet(false, true)) {
                holds.decrementAndGet();
            }
        };
    }

    /** Tells whether every thread is dead or waits with no limit. */
    boolean areAllBlocked() {
        awaitedByThread.keySet().removeIf(thread -> !thread.isAlive());
        return latest != null
                && holds.get() == 0
                && awaitedByThread.values().stream()
                        .allMatch(
                                awaited -> awaited.isPresent() && !awaited.get().isDone());
    }

    /** Returns the names that threads are waiting for. */
    List<String> awaitedNames() {
        return awaitedByThread.values().stream()
                .flatMap(Optional::stream)
                .map(Completion::name)
                .toList();
    }
}
