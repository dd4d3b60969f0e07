package io.github.horovod4j.internal.engine;

import io.github.horovod4j.internal.health.CallingThreads;
import io.github.horovod4j.internal.op.Completion;
import java.util.concurrent.ThreadFactory;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The threads that complete futures, and so run users' callbacks. A callback may block on anything, even on a future
 * that is queued behind it. So a thread always stands by, and joins in when those at work have started nothing for a
 * while. Thread-safe.
 */
final class Callbacks {
    /** For each thread at work, so that callbacks which are only slow bring in few. */
    private static final long DELAY_MILLIS = 1;

    private static final long KEEP_ALIVE_MILLIS = 1000;

    /** One future's completion. It is its own link, since it is queued within the engine, perhaps on a full heap. */
    private final class Task implements Runnable {
        final Runnable complete;
        Task older = this;
        Task newer = this;

        Task(Runnable complete) {
            this.complete = complete;
        }

        @Override
        public void run() {
            callers.expect(1);
            synchronized (Callbacks.this) {
                older = queue.older;
                newer = queue;
                older.newer = this;
                newer.older = this;
                if (older.equals(queue)) {
                    Callbacks.this.notify();
                }
            }
        }
    }

    private final ThreadFactory threads;
    private final CallingThreads callers;
    private final Runnable arrive;

    /** Joins the two ends of the queue. */
    private final Task queue = new Task(() -> {});

    private int unstartedCount;
    private int threadCount;
    private int runningCount;
    private long lastStartMillis;

    Callbacks(ThreadFactory threads, CallingThreads callers) {
        this.threads = threads;
        this.callers = callers;
        arrive = callers::arrive;
    }

    /** Has {@code complete} run once the call has ended. It may be run again if it lacks memory. */
    void whenDone(Completion call, Runnable complete) {
        Task task = new Task(complete);
        synchronized (this) {
            keepOneStandingBy();
            unstartedCount++;
        }
        call.whenDone(task);
    }

    private void keepOneStandingBy() {
        if (threadCount == runningCount) {
            threads.newThread(this::work).start();
            threadCount++;
        }
    }

    private void work() {
        for (Task task = take(false); task != null; task = take(true)) {
            // A callback may make calls, so from the moment that it is queued this rank does not stand still.
            runOnceThereIsRoom(arrive);
            callers.expect(-1);
            runOnceThereIsRoom(task.complete);
            callers.leave();
            Thread.interrupted();
        }
    }

    private static void runOnceThereIsRoom(Runnable action) {
        while (true) {
            try {
                action.run();
                return;
            } catch (OutOfMemoryError heapFull) {
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(DELAY_MILLIS));
            }
        }
    }

    /** Returns null once this thread has long had nothing to do, and is not the last to stand by. */
    private synchronized @Nullable Task take(boolean wasRunning) {
        runningCount -= wasRunning ? 1 : 0;
        long idleSinceMillis = nowMillis();
        for (boolean mayStart = wasRunning; ; mayStart = false) {
            long waitMillis = lastStartMillis + runningCount * DELAY_MILLIS - nowMillis();
            if (queue.newer.equals(queue)) {
                boolean isNeeded = unstartedCount > 0 && threadCount - runningCount == 1;
                if (!isNeeded && nowMillis() - idleSinceMillis >= KEEP_ALIVE_MILLIS) {
                    threadCount--;
                    return null;
                }
                waitMillis = KEEP_ALIVE_MILLIS;
            } else if (mayStart || runningCount == 0 || waitMillis < 0) {
                // A callback that is blocked most likely waits for a call that it has just made.
                return start(runningCount == 0 ? queue.newer : queue.older);
            }
            try {
                wait(Math.max(1, waitMillis));
            } catch (InterruptedException | OutOfMemoryError stray) {
                // The loop looks again.
            }
        }
    }

    private Task start(Task task) {
        task.older.newer = task.newer;
        task.newer.older = task.older;
        task.older = task;
        task.newer = task;
        unstartedCount--;
        runningCount++;
        lastStartMillis = nowMillis();
        if (!queue.newer.equals(queue)) {
            notify();
        }
        try {
            if (unstartedCount > 0) {
                keepOneStandingBy();
            }
        } catch (OutOfMemoryError noThread) {
            // Those at work go on, and the next start tries again.
        }
        return task;
    }

    private static long nowMillis() {
        return TimeUnit.NANOSECONDS.toMillis(System.nanoTime());
    }
}
