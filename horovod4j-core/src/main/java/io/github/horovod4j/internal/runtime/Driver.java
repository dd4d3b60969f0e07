package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.internal.transport.Transport;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * Decides which thread steps the {@link Engine}.
 *
 * <p>That is the coordinator thread, unless a caller is waiting anyway and the wheel is free: the caller then drives,
 * and its operation costs no hand-off between threads. To leave the wheel free, the coordinator <i>stands by</i> after
 * it has served calls. Once callers have stayed away for a moment it takes the wheel again and sleeps in the transport,
 * where any event wakes it. A caller never sleeps at the wheel: if its peers are slow, it hands over and parks.
 *
 * <p>An async call only <i>nudges</i> a coordinator that stands by. Its caller gets a moment of grace to make more
 * calls and to wait for them, and then drives them all as one batch, with no second thread to share its core.
 */
final class Driver {
    private static final long STANDBY_NANOS = Duration.ofMillis(20).toNanos();
    private static final long GRACE_NANOS = 500_000;
    private static final long FAILURE_LINGER_NANOS = Duration.ofSeconds(1).toNanos();
    private static final long DRAIN_STEP_NANOS = Duration.ofMillis(10).toNanos();

    private final Engine engine;
    private final BooleanSupplier mustWatch;
    private final Transport transport;
    private final Pinning pinning;
    private final boolean callersMayDrive;
    private final long closeLingerNanos;
    private final Thread coordinator = new Thread(this::coordinate, "hvd-coordinator");
    private final AtomicBoolean wheelTaken = new AtomicBoolean();
    private final AtomicInteger callerTurns = new AtomicInteger();
    private final Backoff backoff;
    private volatile boolean summoned;
    private volatile boolean nudged;
    private volatile boolean standingBy;
    private volatile boolean sleeping;
    private volatile CompletableFuture<?> borrowedThread = CompletableFuture.completedFuture(null);

    /** While it {@code mustWatch}, the coordinator keeps the wheel, and so sees each vote as it comes. */
    Driver(
            Engine engine,
            BooleanSupplier mustWatch,
            Transport transport,
            Pinning pinning,
            Backoff backoff,
            Duration closeLinger) {
        this.backoff = backoff;
        this.mustWatch = mustWatch;
        this.pinning = pinning;
        this.engine = engine;
        this.transport = transport;
        callersMayDrive = transport.allowsAnyThread() && pinning.equals(Pinning.NONE);
        closeLingerNanos = closeLinger.toNanos();
        coordinator.setDaemon(true);
    }

    void start() {
        transport
                .ownThread()
                .ifPresentOrElse(
                        thread -> borrowedThread = CompletableFuture.runAsync(this::coordinateAsGuest, thread),
                        coordinator::start);
    }

    private void coordinateAsGuest() {
        Thread.currentThread().setName(coordinator.getName());
        try {
            coordinate();
        } finally {
            pinning.freeThisThread();
        }
    }

    /** Makes sure that the coordinator looks at the engine's queues. Any thread may call this. */
    void summon() {
        if (!summoned) {
            summoned = true;
            if (sleeping) {
                transport.wakeUp();
            } else if (standingBy) {
                LockSupport.unpark(coordinator);
            }
        }
    }

    /** Makes sure that somebody looks at the engine's queues soon. Any thread may call this. */
    void nudge() {
        if (!standingBy) {
            summon();
        } else if (!nudged) {
            nudged = true;
            LockSupport.unpark(coordinator);
        }
    }

    /** Drives the request for as long as that is worth it, and leaves what remains to the coordinator. */
    void help(Request request, long startNanos, long timeoutNanos) {
        if (callersMayDrive && !mustWatch.getAsBoolean() && wheelTaken.compareAndSet(false, true)) {
            drive(request, startNanos, timeoutNanos);
        } else {
            summon();
        }
    }

    private void drive(Request request, long startNanos, long timeoutNanos) {
        boolean workRemains = true;
        try {
            long nowNanos = startNanos;
            long lastMovedNanos = startNanos;
            while (true) {
                boolean moved = engine.step(nowNanos);
                if (request.isDone()) {
                    break;
                }
                nowNanos = System.nanoTime();
                lastMovedNanos = moved ? nowNanos : lastMovedNanos;
                if (nowNanos - startNanos >= timeoutNanos
                        || Thread.currentThread().isInterrupted()
                        || !(moved || backoff.pause(nowNanos, nowNanos - lastMovedNanos, true))) {
                    break;
                }
            }
            workRemains = engine.isBusy();
        } finally {
            callerTurns.lazySet(callerTurns.get() + 1);
            wheelTaken.set(false);
            // Queued work is checked after letting go: whoever queued it may have found the wheel taken.
            if (!request.isDone() || engine.outcome() != null) {
                summon();
            } else if (workRemains || engine.hasQueuedWork()) {
                nudge();
            }
        }
    }

    private void coordinate() {
        try {
            pinning.pinThisThread();
        } catch (RuntimeException | Error fault) {
            engine.crash(fault);
        }
        while (true) {
            summoned = false;
            if (wheelTaken.compareAndSet(false, true)) {
                serve();
                Engine.Outcome outcome = engine.outcome();
                if (outcome != null) {
                    shutDown(outcome.orderly() ? closeLingerNanos : FAILURE_LINGER_NANOS);
                    return;
                }
                wheelTaken.set(false);
            }
            standBy();
        }
    }

    /** Steps the engine until the job ends, or calls have been served and their callers may want the wheel. */
    private void serve() {
        long endedCalls = engine.endedCalls();
        long lastMovedNanos = System.nanoTime();
        while (engine.outcome() == null) {
            if (summoned) {
                summoned = false;
            }
            long nowNanos = System.nanoTime();
            boolean moved = engine.step(nowNanos);
            if (callersMayDrive
                    && engine.endedCalls() != endedCalls
                    && !engine.isBusy()
                    && !engine.hasQueuedWork()
                    && !mustWatch.getAsBoolean()) {
                return;
            }
            if (moved) {
                lastMovedNanos = System.nanoTime();
            } else if (!backoff.pause(nowNanos, nowNanos - lastMovedNanos, engine.hasDataToMove()) && sleep(nowNanos)) {
                lastMovedNanos = System.nanoTime();
            }
        }
    }

    /** Sleeps in the transport, unless a last look finds work. Returns whether it did find some. */
    private boolean sleep(long nowNanos) {
        boolean[] found = {false};
        sleeping = true;
        Thread.interrupted();
        try {
            long limitNanos = engine.isBusy() ? transport.maxBusySleepNanos() : Long.MAX_VALUE;
            transport.sleep(
                    Math.min(limitNanos, engine.nanosUntilDue(nowNanos)),
                    () -> found[0] = summoned || engine.step(nowNanos));
        } catch (RuntimeException | Error fault) {
            engine.crash(fault);
        }
        sleeping = false;
        return found[0];
    }

    /** Returns when summoned, or when no caller has taken a turn for a while, or for a moment's grace after a nudge. */
    private void standBy() {
        standingBy = true;
        while (!summoned) {
            int turnsSeen = callerTurns.get();
            boolean graced = nudged;
            long untilNanos = System.nanoTime() + (graced ? GRACE_NANOS : STANDBY_NANOS);
            while (!summoned && graced == nudged && System.nanoTime() - untilNanos < 0) {
                // A stray interrupt must not turn the wait into a spin.
                Thread.interrupted();
                LockSupport.parkNanos(this, untilNanos - System.nanoTime());
            }
            if (graced == nudged && turnsSeen == callerTurns.get() && !wheelTaken.get()) {
                break;
            }
            if (graced) {
                // A caller at the wheel nudges again as it leaves, so only what lies untended needs another look.
                nudged = false;
                if (!wheelTaken.get() && (engine.pendingCalls() > 0 || engine.hasQueuedWork())) {
                    nudged = true;
                }
            }
        }
        standingBy = false;
        nudged = false;
    }

    private void shutDown(long lingerNanos) {
        long deadlineNanos = System.nanoTime() + lingerNanos;
        try {
            while ((engine.drain() || !engine.isDrained()) && System.nanoTime() - deadlineNanos < 0) {
                transport.sleep(DRAIN_STEP_NANOS, () -> engine.drain() || engine.isDrained());
            }
        } finally {
            transport.close(Math.max(0, deadlineNanos - System.nanoTime()));
        }
    }

    /** Waits for the coordinator to finish with a job that has ended or been told to. That takes a bounded time. */
    void join() {
        borrowedThread.exceptionally(reportedByTheEngine -> null).join();
        boolean interrupted = false;
        while (coordinator.isAlive()) {
            try {
                coordinator.join();
            } catch (InterruptedException e) {
                interrupted = true;
            }
        }
        if (interrupted) {
            Thread.currentThread().interrupt();
        }
    }
}
