package io.github.horovod4j.internal.engine;

import io.github.horovod4j.internal.bootstrap.membership.Placement;
import io.github.horovod4j.internal.controller.ControlPipes;
import io.github.horovod4j.internal.health.HeartbeatMonitor;
import io.github.horovod4j.internal.kernel.Reducers;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.trace.Recorder;
import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.internal.transport.Transport;
import java.util.concurrent.Executor;
import java.util.function.LongSupplier;

/**
 * What all pipelines of a rank share.
 *
 * @param workers run users' reductions, and have the engine run after each
 * @param clock times what can take much of a step
 */
record RankContext(
        Placement placement,
        Settings settings,
        Transport transport,
        ControlPipes controlPipes,
        HeartbeatMonitor heartbeats,
        Pipelines pipelines,
        PendingRequests requests,
        Reducers reducers,
        Executor workers,
        Recorder recorder,
        LongSupplier clock) {

    int rank() {
        return placement.rank();
    }

    /** Opens a pipe for data. The control pipe goes with it, which tells whether the peer is still there. */
    Pipe openPipe(int peer, int lane) {
        controlPipes.to(peer);
        return transport.open(peer, lane);
    }
}
