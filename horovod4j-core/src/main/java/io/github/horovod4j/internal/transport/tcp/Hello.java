package io.github.horovod4j.internal.transport.tcp;

import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.transport.shm.SharedSegment;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import org.jspecify.annotations.Nullable;

/**
 * What the higher rank of a pair says when it dials. The lower responds with one flag: whether it mapped the segment.
 * From a lower rank, it is a request to be dialled.
 *
 * @param target the rank that was dialled, since every rank of the job could prove the secret
 * @param segment the shared memory on offer, if any
 */
record Hello(long jobId, int rank, int target, int lane, SharedSegment.@Nullable Handle segment) {
    static Hello read(WireReader in) {
        return new Hello(
                in.number(),
                in.number(SettingTable.MAX_RANKS),
                in.number(SettingTable.MAX_RANKS),
                in.number(Integer.MAX_VALUE),
                in.flag() ? new SharedSegment.Handle(in.number(), in.number(Integer.MAX_VALUE), in.number()) : null);
    }

    WireWriter write() {
        WireWriter out = new WireWriter()
                .number(jobId)
                .number(rank)
                .number(target)
                .number(lane)
                .flag(segment != null);
        return segment == null
                ? out
                : out.number(segment.processId()).number(segment.descriptor()).number(segment.token());
    }
}
