package io.github.horovod4j.internal.negotiation;

import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;

/**
 * The sizes that are one rank's own in a ragged collective. Every rank gets every rank's.
 *
 * @param offered its rows of each tensor; or for alltoall and at a scatter's root, its rows for each rank
 * @param room how many rows each of its own outputs holds, or empty if the library allocates them
 */
@SuppressWarnings("ArrayRecordComponent")
public record Extent(int rank, long[] offered, long[] room) {
    static Extent read(WireReader in) {
        return new Extent(in.number(Integer.MAX_VALUE), in.numbers(), in.numbers());
    }

    void write(WireWriter out) {
        out.number(rank).numbers(offered).numbers(room);
    }
}
