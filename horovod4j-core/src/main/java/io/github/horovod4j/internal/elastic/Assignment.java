package io.github.horovod4j.internal.elastic;

import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;

/**
 * A worker's place in one generation.
 *
 * @param generation counts from 1
 * @param port where the generation's rendezvous is, on the launcher's host
 * @param newestCommit the highest that any worker has ever reported
 */
public record Assignment(long generation, int rank, int size, int port, long newestCommit) {
    /** The commit of a worker that holds no state. */
    public static final long NO_COMMIT = -1;

    /** Each generation has a secret of its own, so no connection can join ranks of two. */
    public static String secretOf(long generation, String jobSecret) {
        return jobSecret + " generation " + generation;
    }

    static Assignment read(WireReader in) {
        int size = in.number(SettingTable.MAX_RANKS);
        return new Assignment(in.number(), in.number(size - 1), size, in.number(65_535), in.number() + NO_COMMIT);
    }

    void write(WireWriter out) {
        out.number(size).number(generation).number(rank).number(port).number(newestCommit - NO_COMMIT);
    }
}
