package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.internal.kernel.Reducers;
import io.github.horovod4j.internal.membership.Placement;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.transport.Transport;
import java.util.concurrent.Executor;

/**
 * What every group of a rank shares.
 *
 * @param errands runs users' reductions, and has the engine stepped after each
 */
record Parts(
        Placement placement,
        Settings settings,
        Transport transport,
        Peers peers,
        Reducers reducers,
        Executor errands,
        Callers callers,
        Tally tally) {
    int rank() {
        return placement.rank();
    }

    /** Counts calls, and messages of negotiation received, over all groups. Only the thread at the wheel uses it. */
    static final class Tally {
        long started;
        long ended;
        long messages;
    }
}
