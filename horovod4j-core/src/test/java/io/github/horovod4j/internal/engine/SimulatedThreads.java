package io.github.horovod4j.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.internal.op.Completion;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;

/**
 * A rank's coordinator and waiting callers, as the production {@link Driver} directs them. The engine takes a step only
 * when one of them has it, and a thread that is parked does nothing until it is unparked or its time is up.
 */
final class SimulatedThreads {
    final Driver driver;

    private final Engine engine;
    private final SteppedTransport transport;
    private final boolean callersMayRun;
    private final SimulatedThread coordinator = new SimulatedThread(null);
    private final List<SimulatedThread> waiters = new ArrayList<>();
    private SimulatedThread runner;
    private boolean isAsleep;
    private long parkedUntilNanos;

    private final class SimulatedThread implements Driver.Runner {
        final Completion call;
        boolean isUnparked = true;
        boolean isQueued;

        SimulatedThread(Completion call) {
            this.call = call;
        }

        @Override
        public void unpark() {
            isUnparked = true;
        }
    }

    SimulatedThreads(Engine engine, SteppedTransport transport, boolean callersMayRun) {
        this.engine = engine;
        this.transport = transport;
        this.callersMayRun = callersMayRun;
        driver = new Driver(engine, coordinator, () -> callersMayRun);
    }

    /** Starts a thread that waits for the call. */
    void await(Completion call) {
        SimulatedThread waiter = new SimulatedThread(call);
        call.whenDone(waiter::unpark);
        waiters.add(waiter);
    }

    /** Gives each thread a turn, in any order, and returns whether the engine did anything. */
    boolean turn(Random random, long nowNanos) {
        List<SimulatedThread> threads = new ArrayList<>(waiters);
        threads.add(coordinator);
        Collections.shuffle(threads, random);
        threads.stream().filter(thread -> thread != runner).forEach(thread -> seekTheEngine(thread, nowNanos));
        boolean moved = runner != null && run(random, nowNanos);
        checkThatWorkIsTended(nowNanos);
        return moved;
    }

    private void seekTheEngine(SimulatedThread thread, long nowNanos) {
        boolean isAwake = thread.isUnparked || (thread == coordinator && nowNanos - parkedUntilNanos >= 0);
        thread.isUnparked = false;
        if (!isAwake) {
            return;
        }
        if (thread == coordinator) {
            long parkNanos = driver.tryAcquireForCoordinator(nowNanos);
            parkedUntilNanos = nowNanos + parkNanos;
            if (parkNanos == 0) {
                acquiredBy(thread);
            }
        } else if (thread.call.isDone()) {
            stopWaiting(thread);
        } else if (driver.tryAcquire(thread)) {
            acquiredBy(thread);
        } else if (!thread.isQueued) {
            thread.isQueued = true;
            driver.enqueue(thread);
            thread.isUnparked = true;
        }
    }

    private void acquiredBy(SimulatedThread thread) {
        assertThat(runner).as("another thread that runs the engine").isNull();
        assertThat(callersMayRun || thread == coordinator)
                .as("this thread may run the engine")
                .isTrue();
        runner = thread;
    }

    private void stopWaiting(SimulatedThread waiter) {
        waiters.remove(waiter);
        if (waiter.isQueued) {
            driver.dequeue(waiter);
        }
    }

    /** A runner that sleeps is taken to be woken by its peers, but must have been woken for this rank's own work. */
    private boolean run(Random random, long nowNanos) {
        if (isAsleep && !transport.takeWakeUp()) {
            assertThat(engine.hasQueuedWork()
                            && waiters.stream().allMatch(waiter -> waiter == runner || waiter.isQueued))
                    .as("work was queued, and the runner was left asleep")
                    .isFalse();
            assertThat(isCoordinatorInTheWay())
                    .as("a thread waits, and the coordinator was left asleep")
                    .isFalse();
        }
        driver.setAsleep(false);
        boolean moved = engine.step(nowNanos);
        boolean isDone =
                runner == coordinator ? engine.end() == null && driver.isCoordinatorDone(moved) : runner.call.isDone();
        if (runner == coordinator && callersMayRun && engine.end() == null && !isDone) {
            assertThat(isCoordinatorInTheWay())
                    .as("the coordinator keeps the engine from a thread that waits")
                    .isFalse();
            assertThat(moved || engine.isBusy() || engine.hasQueuedWork())
                    .as("the coordinator has a use for the engine")
                    .isTrue();
        }
        isAsleep = !isDone && !moved && random.nextBoolean();
        if (isDone) {
            SimulatedThread last = runner;
            runner = null;
            driver.release(nowNanos);
            last.isUnparked = true;
        } else if (isAsleep) {
            transport.takeWakeUp();
            driver.setAsleep(true);
        }
        return moved;
    }

    private boolean isCoordinatorInTheWay() {
        return callersMayRun
                && runner == coordinator
                && engine.end() == null
                && waiters.stream().anyMatch(waiter -> waiter.isQueued);
    }

    private void checkThatWorkIsTended(long nowNanos) {
        if (runner == null && (engine.isBusy() || engine.hasQueuedWork())) {
            boolean coordinatorComes = coordinator.isUnparked || parkedUntilNanos - nowNanos <= Driver.DELAY_NANOS;
            assertThat(coordinatorComes || waiters.stream().anyMatch(waiter -> waiter.isUnparked))
                    .as("a thread will see to the engine's work within the delay")
                    .isTrue();
        }
        if (runner == null && engine.end() == null && waiters.stream().anyMatch(waiter -> waiter.isQueued)) {
            assertThat(callersMayRun ? waiters.stream().anyMatch(waiter -> waiter.isUnparked) : coordinator.isUnparked)
                    .as("the engine is free, and a thread that waits has been told")
                    .isTrue();
        }
        if (runner == null && engine.end() != null) {
            assertThat(coordinator.isUnparked)
                    .as("the job has ended, and the coordinator has been told")
                    .isTrue();
        }
    }

    /** Tells whether the coordinator has the engine of a job that has ended, and so shuts it down. */
    boolean isShuttingDown() {
        return runner == coordinator && engine.end() != null;
    }
}
