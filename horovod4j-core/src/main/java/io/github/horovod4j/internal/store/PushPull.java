package io.github.horovod4j.internal.store;

import static io.github.horovod4j.internal.transport.wire.MalformedMessageException.require;

import io.github.horovod4j.internal.kernel.Types;
import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.internal.memory.Carrier;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.memory.Storage;
import io.github.horovod4j.internal.store.CellSelection.Slice;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/** Moves one slice, a packet at a time, straight between the caller's tensors and the pipe. */
final class PushPull extends Rpc {
    /**
     * What all the slices of a call have in common.
     *
     * @param pushed the values to send, unless the update is none
     * @param pulled where the cells' values go, if they are wanted
     */
    record Arguments(
            Update update,
            String slot,
            @Nullable Tensor pushed,
            @Nullable Tensor pulled) {}

    /** A packet's part of the slice. A run too long for a packet is split, and starts {@code within} its whole. */
    private record Extent(long firstRun, long within, int runCount, int runLength) {}

    private final Slice slice;
    private final Arguments arguments;
    private final Carrier carrier;
    private final Deque<Extent> awaitingResponse = new ArrayDeque<>();
    private long nextRun;
    private long nextWithin;
    private boolean allSent;

    PushPull(int server, Slice slice, Arguments arguments, DataType type) {
        super(server, Type.PUSH_PULL);
        this.slice = slice;
        this.arguments = arguments;
        carrier = Types.carrier(type);
    }

    @Override
    boolean writeRequest(WireWriter header, ByteBuffer packet) {
        boolean first = nextRun == 0 && nextWithin == 0;
        Extent extent = nextExtent(packet.remaining() - Header.MAX_BYTES);
        allSent = slice.isEmpty() || nextRun == slice.runCount();
        new Header(
                        arguments.update,
                        arguments.slot,
                        arguments.pulled != null,
                        first,
                        allSent,
                        extent.runCount,
                        extent.runLength)
                .write(header);
        Header.align(packet.put(header.array(), 0, header.lengthBytes()));
        for (int run = 0; run < extent.runCount; run++) {
            packet.putLong(slice.inShard().applyAsLong(extent.firstRun + run) + extent.within);
        }
        if (arguments.pushed != null) {
            Memory source = Storage.of(arguments.pushed).memory();
            BufferMemory values = BufferMemory.of(packet, carrier);
            for (int run = 0; run < extent.runCount; run++) {
                ElementRuns.read(source, inTensor(extent, run), values, run * extent.runLength, extent.runLength);
            }
            packet.position(packet.position() + valueBytes(extent));
        }
        if (arguments.pulled != null) {
            awaitingResponse.add(extent);
        }
        return allSent;
    }

    private Extent nextExtent(int roomBytes) {
        if (slice.isEmpty()) {
            return new Extent(0, 0, 0, 0);
        }
        long wholeRuns = roomBytes / (Long.BYTES + slice.runLength() * carrier.bytes());
        long runCount = Math.max(1, Math.min(wholeRuns, slice.runCount() - nextRun));
        long runLength = Math.min(slice.runLength() - nextWithin, (roomBytes - Long.BYTES) / carrier.bytes());
        Extent extent = new Extent(nextRun, nextWithin, (int) runCount, (int) runLength);
        nextWithin = (nextWithin + runLength) % slice.runLength();
        nextRun += nextWithin == 0 ? runCount : 0;
        return extent;
    }

    @Override
    boolean readResponse(ByteBuffer packet) {
        if (arguments.pulled == null) {
            return true;
        }
        require(!awaitingResponse.isEmpty(), "it responds to a packet that was not sent");
        Extent extent = awaitingResponse.remove();
        require(Header.align(packet).remaining() == valueBytes(extent), "it has other cells than were asked for");
        Memory target = Storage.of(arguments.pulled).memory();
        BufferMemory values = BufferMemory.of(packet, carrier);
        for (int run = 0; run < extent.runCount; run++) {
            ElementRuns.write(target, inTensor(extent, run), values, run * extent.runLength, extent.runLength);
        }
        return allSent && awaitingResponse.isEmpty();
    }

    private long inTensor(Extent extent, int run) {
        return slice.inTensor().applyAsLong(extent.firstRun + run) + extent.within;
    }

    private int valueBytes(Extent extent) {
        return extent.runCount * extent.runLength * carrier.bytes();
    }

    /**
     * Starts each packet of a request. There follow, aligned, where each run starts in the shard, and then any pushed
     * values. The server responds to the last packet, and to each that pulls.
     *
     * @param slot the optimizer's slot that is meant, or empty for the table's values
     * @param pulls whether the response holds the cells' values, after the update
     */
    record Header(Update update, String slot, boolean pulls, boolean first, boolean last, int runCount, int runLength) {
        /** Room for any header: a name, at three bytes a char, and some numbers. */
        static final int MAX_BYTES = 4096;

        static Header read(WireReader in) {
            return new Header(
                    Update.read(in),
                    in.text(),
                    in.flag(),
                    in.flag(),
                    in.flag(),
                    in.number(Integer.MAX_VALUE),
                    in.number(Integer.MAX_VALUE));
        }

        void write(WireWriter out) {
            update.write(out);
            out.text(slot).flag(pulls).flag(first).flag(last).number(runCount).number(runLength);
        }

        /** Moves past the padding that follows a header. Packets start aligned, so both ends skip alike. */
        static ByteBuffer align(ByteBuffer packet) {
            int aligned = (packet.position() + Packet.ALIGNMENT_BYTES - 1) & -Packet.ALIGNMENT_BYTES;
            require(aligned <= packet.limit(), "it ends early");
            return packet.position(aligned);
        }
    }
}
