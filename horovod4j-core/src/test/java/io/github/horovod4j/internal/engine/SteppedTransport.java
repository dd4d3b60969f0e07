package io.github.horovod4j.internal.engine;

import io.github.horovod4j.config.Backend;
import io.github.horovod4j.internal.transport.Transport;
import io.github.horovod4j.internal.transport.Tuning;
import java.util.function.BooleanSupplier;

/** The transport of an engine that the test steps itself, so that nothing sleeps or wakes. */
abstract class SteppedTransport implements Transport {
    private final Tuning tuning;
    private boolean isWoken;

    SteppedTransport(Tuning tuning) {
        this.tuning = tuning;
    }

    @Override
    public Backend backend() {
        return Backend.IN_PROCESS;
    }

    @Override
    public Tuning tuning() {
        return tuning;
    }

    @Override
    public void poll() {}

    @Override
    public void sleep(long maxNanos, BooleanSupplier lastLook) {
        throw new AssertionError("An engine never sleeps.");
    }

    @Override
    public void wakeUp() {
        isWoken = true;
    }

    /** Tells whether it has been woken since this was last asked. */
    boolean takeWakeUp() {
        boolean was = isWoken;
        isWoken = false;
        return was;
    }

    @Override
    public boolean allowsAnyThread() {
        return true;
    }

    @Override
    public void close(long lingerNanos) {}
}
