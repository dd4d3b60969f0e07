package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.internal.bootstrap.membership.Placement;
import io.github.horovod4j.internal.kernel.Reducers;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.trace.Recorder;
import io.github.horovod4j.internal.transport.Transport;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;

/**
 * What every group of a rank shares.
 *
 * @param errands runs users' reductions, and has the engine stepped after each
 * @param clock times what can take much of a step
 */
record RankContext(
        Placement placement,
        Settings settings,
        Transport transport,
        Peers peers,
        Reducers reducers,
        Executor errands,
        Callers callers,
        InFlight inFlight,
        Tally tally,
        Recorder recorder,
        LongSupplier clock) {
    int rank() {
        return placement.rank();
    }

    /** Counts calls. Only the thread at the wheel uses the plain fields. */
    static final class Tally {
        long started;
        long ended;

        /** Grows with each message of negotiation, and while a service works. In a deadlock it stops. */
        long signsOfLife;

        /** Calls that have been submitted and have not ended, refusals among them. */
        final AtomicLong pending = new AtomicLong();
    }
}
