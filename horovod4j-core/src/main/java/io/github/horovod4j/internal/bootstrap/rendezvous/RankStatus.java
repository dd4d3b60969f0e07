package io.github.horovod4j.internal.bootstrap.rendezvous;

import io.github.horovod4j.internal.transport.wire.WireWriter;

/** What a rank tells the rendezvous after its {@link Registration}. */
enum RankStatus {
    CONNECTED,

    /** A neighbour could not be dialled. Its rank and the reason follow. */
    UNREACHABLE,

    /** The job has failed. The rank at fault follows. */
    FAILED;

    WireWriter write() {
        return new WireWriter().choice(this);
    }
}
