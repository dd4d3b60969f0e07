package io.github.horovod4j.internal.store;

import static io.github.horovod4j.internal.transport.wire.MalformedMessageException.require;

import io.github.horovod4j.internal.kernel.Types;
import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.internal.memory.Carrier;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Storage;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import org.jspecify.annotations.Nullable;

/** Moves one share, a piece at a time, straight between the caller's tensors and the pipe. */
final class ShareTransfer extends Leg {
    /**
     * What all the shares of a call have in common.
     *
     * @param pushed the values to send, unless the change is none
     * @param pulled where the cells' values go, if they are wanted
     */
    record Cargo(
            Change change,
            String slot,
            @Nullable Tensor pushed,
            @Nullable Tensor pulled) {}

    /** A piece's place in the share. A run too long for a packet is cut, and starts {@code within} its whole. */
    private record Cut(long firstRun, long within, int runCount, int runLength) {}

    private final Share share;
    private final Cargo cargo;
    private final Carrier carrier;
    private final Deque<Cut> unanswered = new ArrayDeque<>();
    private long nextRun;
    private long nextWithin;
    private boolean allAsked;

    ShareTransfer(int server, Share share, Cargo cargo, DataType type) {
        super(server);
        this.share = share;
        this.cargo = cargo;
        carrier = Types.carrier(type);
    }

    @Override
    Verb verb() {
        return Verb.MOVE;
    }

    @Override
    boolean ask(WireWriter header, ByteBuffer packet) {
        boolean first = nextRun == 0 && nextWithin == 0;
        Cut cut = nextCut(packet.remaining() - Piece.MAX_HEADER_BYTES);
        allAsked = share.isEmpty() || nextRun == share.runCount();
        new Piece(cargo.change, cargo.slot, cargo.pulled != null, first, allAsked, cut.runCount, cut.runLength)
                .write(header);
        Piece.align(packet.put(header.array(), 0, header.lengthBytes()));
        for (int run = 0; run < cut.runCount; run++) {
            packet.putLong(share.inShard().applyAsLong(cut.firstRun + run) + cut.within);
        }
        if (cargo.pushed != null) {
            Memory source = Storage.of(cargo.pushed).memory();
            BufferMemory values = BufferMemory.of(packet, carrier);
            for (int run = 0; run < cut.runCount; run++) {
                ElementRuns.read(source, inTensor(cut, run), values, run * cut.runLength, cut.runLength);
            }
            packet.position(packet.position() + valueBytes(cut));
        }
        if (cargo.pulled != null) {
            unanswered.add(cut);
        }
        return allAsked;
    }

    private Cut nextCut(int roomBytes) {
        if (share.isEmpty()) {
            return new Cut(0, 0, 0, 0);
        }
        long wholeRuns = roomBytes / (Long.BYTES + share.runLength() * carrier.bytes());
        long runCount = Math.max(1, Math.min(wholeRuns, share.runCount() - nextRun));
        long runLength = Math.min(share.runLength() - nextWithin, (roomBytes - Long.BYTES) / carrier.bytes());
        Cut cut = new Cut(nextRun, nextWithin, (int) runCount, (int) runLength);
        nextWithin = (nextWithin + runLength) % share.runLength();
        nextRun += nextWithin == 0 ? runCount : 0;
        return cut;
    }

    @Override
    boolean hear(ByteBuffer packet) {
        if (cargo.pulled == null) {
            return true;
        }
        require(!unanswered.isEmpty(), "it answers a piece that was not sent");
        Cut cut = unanswered.remove();
        require(Piece.align(packet).remaining() == valueBytes(cut), "it has other cells than were asked for");
        Memory target = Storage.of(cargo.pulled).memory();
        BufferMemory values = BufferMemory.of(packet, carrier);
        for (int run = 0; run < cut.runCount; run++) {
            ElementRuns.write(target, inTensor(cut, run), values, run * cut.runLength, cut.runLength);
        }
        return allAsked && unanswered.isEmpty();
    }

    private long inTensor(Cut cut, int run) {
        return share.inTensor().applyAsLong(cut.firstRun + run) + cut.within;
    }

    private int valueBytes(Cut cut) {
        return cut.runCount * cut.runLength * carrier.bytes();
    }
}
