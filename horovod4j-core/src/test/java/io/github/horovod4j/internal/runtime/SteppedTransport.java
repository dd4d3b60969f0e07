package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.config.Backend;
import io.github.horovod4j.internal.transport.Transport;
import io.github.horovod4j.internal.transport.Tuning;
import java.util.function.BooleanSupplier;

/** The transport of an engine that the test steps itself, so that nothing sleeps or wakes. */
abstract class SteppedTransport implements Transport {
    private final Tuning tuning;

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
    public void wakeUp() {}

    @Override
    public boolean allowsAnyThread() {
        return true;
    }

    @Override
    public void close(long lingerNanos) {}
}
