package io.github.horovod4j.internal.store;

import static io.github.horovod4j.internal.transport.wire.MalformedMessageException.require;

import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.nio.ByteBuffer;

/**
 * As much of a {@link Share} as fits one packet. After this header come, aligned, where each run starts in the shard,
 * and then the values, unless it changes nothing. It is answered if it is the last or it fetches.
 *
 * @param slot the optimizer's slot that is meant, or empty for the table's values
 * @param fetch whether the answer holds the cells' values, after the change
 */
record Piece(Change change, String slot, boolean fetch, boolean first, boolean last, int runCount, int runLength) {
    /** Room for any header: a name, at three bytes a char, and some numbers. */
    static final int MAX_HEADER_BYTES = 4096;

    static Piece read(WireReader in) {
        return new Piece(
                Change.read(in),
                in.text(),
                in.flag(),
                in.flag(),
                in.flag(),
                in.number(Integer.MAX_VALUE),
                in.number(Integer.MAX_VALUE));
    }

    void write(WireWriter out) {
        change.write(out);
        out.text(slot).flag(fetch).flag(first).flag(last).number(runCount).number(runLength);
    }

    /** Moves past the padding that follows a header. Packets start aligned, so both ends skip alike. */
    static ByteBuffer align(ByteBuffer packet) {
        int aligned = (packet.position() + Packet.ALIGNMENT_BYTES - 1) & -Packet.ALIGNMENT_BYTES;
        require(aligned <= packet.limit(), "it ends early");
        return packet.position(aligned);
    }
}
