package io.github.horovod4j.cli.spawn;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/** Kills a process unless it is closed in time, which ends any read from that process. */
final class Watchdog implements AutoCloseable {
    private final AtomicBoolean armed = new AtomicBoolean(true);
    private volatile boolean fired;

    Watchdog(Process process, Duration timeout) {
        CompletableFuture.delayedExecutor(timeout.toNanos(), TimeUnit.NANOSECONDS)
                .execute(() -> {
                    if (armed.getAndSet(false)) {
                        fired = true;
                        process.toHandle().destroyForcibly();
                    }
                });
    }

    boolean hasFired() {
        return fired;
    }

    @Override
    public void close() {
        armed.set(false);
    }
}
