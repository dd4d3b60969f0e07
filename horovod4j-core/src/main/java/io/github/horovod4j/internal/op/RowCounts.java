package io.github.horovod4j.internal.op;

import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;

/**
 * The sizes that are one rank's own in a ragged collective. Every rank gets every rank's.
 *
 * @param offered its rows of each tensor; or for alltoall and at a scatter's root, its rows for each rank
 * @param room how many rows each of its own outputs holds, or empty if the library allocates them
 */
@SuppressWarnings("ArrayRecordComponent")
public record RowCounts(int rank, long[] offered, long[] room) {
    public static RowCounts read(WireReader in) {
        return new RowCounts(in.number(Integer.MAX_VALUE), in.numbers(), in.numbers());
    }

    public void write(WireWriter out) {
        out.number(rank).numbers(offered).numbers(room);
    }
}
