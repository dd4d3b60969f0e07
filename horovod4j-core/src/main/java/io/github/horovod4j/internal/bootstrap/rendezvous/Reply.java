package io.github.horovod4j.internal.bootstrap.rendezvous;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;

/** What the rendezvous tells a rank. */
enum Reply {
    /** Everyone has registered. The rank dials its neighbours, and says whether it has reached them. */
    ROSTER,
    /** Everyone has connected. */
    STARTED,

    FAILED,

    /** The rendezvous is a launcher's, so the rank stays connected, and tells it if the job fails. */
    SUPERVISED;

    WireWriter write() {
        return new WireWriter().choice(this);
    }

    static WireWriter writeFailure(JobFailedException failure) {
        return FAILED.write().number(failure.rank()).text(Words.reason(failure));
    }

    static JobFailedException readFailure(WireReader in) {
        return new JobFailedException(in.number(SettingTable.MAX_RANKS), in.text(), null);
    }
}
