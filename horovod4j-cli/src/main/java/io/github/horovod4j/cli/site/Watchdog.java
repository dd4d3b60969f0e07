package io.github.horovod4j.cli.site;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;

/** Kills a process unless it is closed in time, which ends any read from that process. */
final class Watchdog implements AutoCloseable {
    private final AtomicBoolean armed = new AtomicBoolean(true);
    private volatile boolean bitten;

    Watchdog(Process process, Duration patience) {
        CompletableFuture.delayedExecutor(patience.toNanos(), TimeUnit.NANOSECONDS)
                .execute(() -> {
                    if (armed.getAndSet(false)) {
                        bitten = true;
                        process.toHandle().destroyForcibly();
                    }
                });
    }

    boolean hasBitten() {
        return bitten;
    }

    @Override
    public void close() {
        armed.set(false);
    }
}
