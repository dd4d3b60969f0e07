package io.github.horovod4j.internal.algorithm;

import io.github.horovod4j.internal.memory.Packet;
import java.util.Arrays;
import java.util.BitSet;

/**
 * One range of elements passing through this rank, a packet at a time: in from some peers, out to some, or both. The
 * work in between reads from the incoming packets and writes to the outgoing ones, with no stop on the way.
 */
final class Hop implements Step {
    /** In place of a peer: the hop starts or ends here. */
    static final int NOBODY = -1;

    static final int[] NO_PEERS = {};

    /** What a hop does with each packet's worth of elements. It gets one packet for each peer. */
    interface Work {
        /** Returns how many bytes it put in each of {@code out}. */
        int apply(Packet[] in, long index, int count, Packet[] out);
    }

    private final Team team;
    private final int[] from;
    private final int[] to;
    private final Packet[] in;
    private final Packet[] out;
    private final int packetElements;
    private final Work work;
    private final long end;
    private long index;

    Hop(Team team, int from, int to, Range range, int packetElements, Work work) {
        this(team, peers(from, NO_PEERS), peers(to, NO_PEERS), range, packetElements, work);
    }

    Hop(Team team, int[] from, int[] to, Range range, int packetElements, Work work) {
        this.team = team;
        this.from = from;
        this.to = to;
        this.packetElements = packetElements;
        this.work = work;
        in = new Packet[from.length];
        out = new Packet[to.length];
        index = range.start();
        end = range.end();
        if (index < end) {
            // All at once: the first that keeps this hop waiting must not keep the others from connecting.
            connect(from);
            connect(to);
        }
    }

    /** Returns {@code others} and then {@code peer}, unless it is nobody. */
    static int[] peers(int peer, int[] others) {
        if (peer == NOBODY) {
            return others;
        }
        int[] all = Arrays.copyOf(others, others.length + 1);
        all[others.length] = peer;
        return all;
    }

    private void connect(int[] peers) {
        for (int peer : peers) {
            team.pipeTo(peer);
        }
    }

    @Override
    public boolean isDone() {
        return index == end;
    }

    /** Moves one packet, if there is one to move and room to move it to. */
    @Override
    public boolean advance() {
        if (isDone() || takePackets() != NOBODY) {
            return false;
        }
        int count = (int) Math.min(packetElements, end - index);
        int outBytes = work.apply(in, index, count, out);
        index += count;
        for (int peer : to) {
            team.pipeTo(peer).commit(outBytes);
        }
        for (int peer : from) {
            team.pipeTo(peer).release();
        }
        return true;
    }

    @Override
    public void findAwaited(BitSet peers) {
        int awaited = isDone() ? NOBODY : takePackets();
        if (awaited != NOBODY) {
            peers.set(awaited);
        }
    }

    /** Finds a packet for every peer, or returns the first peer for which there is none. */
    private int takePackets() {
        for (int i = 0; i < from.length; i++) {
            Packet packet = team.pipeTo(from[i]).peek();
            if (packet == null) {
                return from[i];
            }
            in[i] = packet;
        }
        for (int i = 0; i < to.length; i++) {
            Packet packet = team.pipeTo(to[i]).claim();
            if (packet == null) {
                return to[i];
            }
            out[i] = packet;
        }
        return NOBODY;
    }
}
