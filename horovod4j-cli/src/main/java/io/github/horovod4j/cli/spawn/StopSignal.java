package io.github.horovod4j.cli.spawn;

import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Holds up the launcher's exit after a signal, until its job has stopped every process and closed this. */
public final class StopSignal implements AutoCloseable {
    /** Enough to stop every rank. Without a limit, a console that nobody reads would make us ignore a signal. */
    private static final Duration PATIENCE = Duration.ofSeconds(10);

    private final CountDownLatch closed = new CountDownLatch(1);
    private volatile boolean received;

    /** From now on a signal runs {@code stopJob}, on a thread of its own. */
    public void watch(Runnable stopJob) {
        Runtime.getRuntime().addShutdownHook(new Thread(() -> holdExit(stopJob), "stop-job"));
    }

    private void holdExit(Runnable stopJob) {
        received = true;
        stopJob.run();
        try {
            closed.await(PATIENCE.toNanos(), TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    public boolean wasReceived() {
        return received;
    }

    @Override
    public void close() {
        closed.countDown();
    }
}
