package io.github.horovod4j.internal.algorithm;

import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.transport.Pipe;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * One range of elements passing through this rank, a packet at a time: in from one peer, out to another, or both. The
 * work in between reads from the incoming packet and writes to the outgoing one, with no stop on the way.
 */
final class Hop implements Step {
    /** In place of a peer: the hop starts or ends here. */
    static final int NOBODY = -1;

    /** Stands in for the packet on a side that has no peer. */
    private static final Packet NO_PACKET = Packet.onHeap(0);

    /** What a hop does with each packet's worth of elements. */
    interface Work {
        /** Returns how many bytes it put in {@code out}. */
        int apply(Packet in, long index, int count, Packet out);
    }

    private final int from;
    private final int to;
    private final @Nullable Pipe inPipe;
    private final @Nullable Pipe outPipe;
    private final int packetElements;
    private final Work work;
    private final long end;
    private long index;

    Hop(Team team, int from, int to, Range range, int packetElements, Work work) {
        this.from = from;
        this.to = to;
        this.packetElements = packetElements;
        this.work = work;
        inPipe = from == NOBODY || range.length() == 0 ? null : team.pipeTo(from);
        outPipe = to == NOBODY || range.length() == 0 ? null : team.pipeTo(to);
        index = range.start();
        end = range.end();
    }

    @Override
    public boolean isDone() {
        return index == end;
    }

    /** Moves one packet, if there is one to move and room to move it to. */
    @Override
    public boolean advance() {
        Packet in = isDone() ? null : incoming();
        Packet out = in == null ? null : outgoing();
        if (in == null || out == null) {
            return false;
        }
        int count = (int) Math.min(packetElements, end - index);
        int outBytes = work.apply(in, index, count, out);
        index += count;
        if (outPipe != null) {
            outPipe.commit(outBytes);
        }
        if (inPipe != null) {
            inPipe.release();
        }
        return true;
    }

    @Override
    public void findAwaited(BitSet peers) {
        if (!isDone() && incoming() == null) {
            peers.set(from);
        } else if (!isDone() && outgoing() == null) {
            peers.set(to);
        }
    }

    private @Nullable Packet incoming() {
        return inPipe == null ? NO_PACKET : inPipe.peek();
    }

    private @Nullable Packet outgoing() {
        return outPipe == null ? NO_PACKET : outPipe.claim();
    }
}
