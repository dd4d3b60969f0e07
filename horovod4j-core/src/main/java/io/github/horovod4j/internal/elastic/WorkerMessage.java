package io.github.horovod4j.internal.elastic;

import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.util.List;

/**
 * What a worker tells the launcher.
 *
 * @param commit the newest that it holds
 * @param suspect the rank that it takes for lost, or {@link #NOBODY}
 * @param cause why its generation failed, or empty
 */
record WorkerMessage(Kind kind, int worker, long commit, int suspect, String cause) {
    static final int NOBODY = -1;

    enum Kind {
        HEARTBEAT,
        /** It is in no job, and waits for a place in the next generation. */
        READY,
        /** Its training function has returned, and it waits to hear whether all have. */
        RETURNED,
        /** It leaves because it was told to stop, and has lost nothing. */
        LEFT,
        /** Its program is at fault, so trying again would not help. */
        FAILED
    }

    static WorkerMessage read(WireReader in) {
        return new WorkerMessage(
                in.choice(List.of(Kind.values())),
                in.number(Integer.MAX_VALUE),
                in.number() + Assignment.NO_COMMIT,
                in.number(SettingTable.MAX_RANKS) + NOBODY,
                in.text());
    }

    WireWriter write() {
        return new WireWriter()
                .choice(kind)
                .number(worker)
                .number(commit - Assignment.NO_COMMIT)
                .number(suspect - NOBODY)
                .text(cause);
    }
}
