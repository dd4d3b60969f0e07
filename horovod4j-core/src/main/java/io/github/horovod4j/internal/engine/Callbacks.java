package io.github.horovod4j.internal.engine;

import io.github.horovod4j.internal.health.CallingThreads;
import io.github.horovod4j.internal.op.Completion;
import java.util.ArrayList;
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
    /** It doubles for each callback that computes, so that those which are only slow bring in few threads. */
    private static final long DELAY_MILLIS = 1;

    private static final int MAX_DOUBLINGS = 12;
    private static final long KEEP_ALIVE_MILLIS = 1000;

    /** One future's completion. It is its own link, since it is queued within the engine, perhaps on a full heap. */
    private final class Task implements Runnable {
        final Runnable complete;
        Task previous = this;
        Task next = this;

        /** The task whose callback has made this future, if any. */
        @Nullable
        Task maker;

        boolean isOver;

        Task(Runnable complete) {
            this.complete = complete;
        }

        @Override
        public void run() {
            callers.expect(1);
            synchronized (Callbacks.this) {
                if (queue.next.equals(queue)) {
                    Callbacks.this.notify();
                }
                // A callback that has made a future and is not over yet most likely waits for it, so that comes first.
                previous = maker != null && !maker.isOver ? queue : queue.previous;
                next = previous.next;
                previous.next = this;
                next.previous = this;
                maker = null;
            }
        }
    }

    private final class Worker implements Runnable {
        final Thread thread = threads.newThread(this);
        final Runnable arrive = callers::arrive;

        @Nullable
        Task task;

        @Override
        public void run() {
            for (Task taken = take(this); taken != null; taken = take(this)) {
                // A callback may make calls, so from the moment that it is queued this rank does not stand still.
                runOnceThereIsRoom(arrive);
                callers.expect(-1);
                runOnceThereIsRoom(taken.complete);
                callers.leave();
                Thread.interrupted();
            }
        }
    }

    private final ThreadFactory threads;
    private final CallingThreads callers;
    private final ArrayList<Worker> workers = new ArrayList<>();

    /** Joins the two ends of the queue. */
    private final Task queue = new Task(() -> {});

    private int unstartedCount;
    private int runningCount;
    private long lastStartMillis;

    Callbacks(ThreadFactory threads, CallingThreads callers) {
        this.threads = threads;
        this.callers = callers;
    }

    /** Has {@code complete} run once the call has ended. It may be run again if it lacks memory. */
    void whenDone(Completion call, Runnable complete) {
        Task task = new Task(complete);
        synchronized (this) {
            for (Worker worker : workers) {
                task.maker = worker.thread.equals(Thread.currentThread()) ? worker.task : task.maker;
            }
            keepOneStandingBy();
            unstartedCount++;
        }
        call.whenDone(task);
    }

    private void keepOneStandingBy() {
        if (workers.size() == runningCount) {
            Worker worker = new Worker();
            workers.ensureCapacity(runningCount + 1);
            worker.thread.start();
            workers.add(worker);
        }
    }

    private static void runOnceThereIsRoom(Runnable action) {
        while (true) {
            try {
                action.run();
                return;
            } catch (OutOfMemoryError heapFull) {
                LockSupport.parkNanos(Ending.RETRY_NANOS);
            }
        }
    }

    /** Returns null once this worker has long had nothing to do, and is not the last to stand by. */
    private synchronized @Nullable Task take(Worker worker) {
        boolean mayGoOn = worker.task != null;
        if (worker.task != null) {
            worker.task.isOver = true;
            worker.task = null;
            runningCount--;
        }
        for (long idleSinceMillis = nowMillis(); ; mayGoOn = false) {
            boolean isEmpty = queue.next.equals(queue);
            if (!isEmpty && (mayGoOn || runningCount == 0 || nowMillis() - lastStartMillis > delayMillis())) {
                worker.task = startFirst();
                return worker.task;
            }
            boolean isNeeded = unstartedCount > 0 && workers.size() - runningCount == 1;
            if (isEmpty && !isNeeded && nowMillis() - idleSinceMillis >= KEEP_ALIVE_MILLIS) {
                workers.remove(worker);
                return null;
            }
            try {
                wait(isEmpty ? KEEP_ALIVE_MILLIS : DELAY_MILLIS);
            } catch (InterruptedException | OutOfMemoryError stray) {
                // The loop looks again.
            }
        }
    }

    private long delayMillis() {
        int computing = 0;
        for (int i = 0; i < workers.size(); i++) {
            Worker worker = workers.get(i);
            computing += worker.task != null && worker.thread.getState() == Thread.State.RUNNABLE ? 1 : 0;
        }
        return DELAY_MILLIS << Math.min(computing, MAX_DOUBLINGS);
    }

    private Task startFirst() {
        Task task = queue.next;
        queue.next = task.next;
        task.next.previous = queue;
        task.next = task;
        unstartedCount--;
        runningCount++;
        lastStartMillis = nowMillis();
        if (!queue.next.equals(queue)) {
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
