package io.github.horovod4j.internal.algorithm;

import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Packet;

/** The verbs that move elements unchanged. */
final class Copies {
    private final Team team;
    private final Memory data;
    private final int elementBytes;
    private final int packetElements;
    private final int[] branches;

    Copies(Team team, Memory data) {
        this(team, data, team.tuning().data().slotBytes() / data.carrier().bytes());
    }

    /** Both ends of a pipe must cut a range into the same packets, so they pass the same {@code packetElements}. */
    Copies(Team team, Memory data, int packetElements) {
        this(team, data, packetElements, Hop.NO_PEERS);
    }

    private Copies(Team team, Memory data, int packetElements, int[] branches) {
        this.team = team;
        this.data = data;
        this.packetElements = packetElements;
        this.branches = branches;
        elementBytes = data.carrier().bytes();
    }

    /** Returns verbs that also send all they handle to {@code peers}. */
    Copies branchingTo(int[] peers) {
        return new Copies(team, data, packetElements, peers);
    }

    int packetElements() {
        return packetElements;
    }

    Hop send(Range range, int to) {
        return take(data, 0, range, to);
    }

    Hop receive(int from, Range range) {
        return pass(from, range, Hop.NOBODY);
    }

    /** Keeps what comes in and sends it on. Either peer may be {@link Hop#NOBODY}. */
    Hop pass(int from, Range range, int to) {
        if (from == Hop.NOBODY) {
            return send(range, to);
        }
        return hop(from, range, to, (in, index, count, out) -> {
            in[0].copyTo(data, index, count);
            for (Packet packet : out) {
                if (!packet.lend(data, index, count)) {
                    packet.fill(in[0], count * elementBytes);
                }
            }
            return count * elementBytes;
        });
    }

    /** Fills a range from this rank's own {@code source}, whose first element goes to the range's start. */
    Hop take(Memory source, Range range) {
        return take(source, range.start(), range, Hop.NOBODY);
    }

    /**
     * Fills a range from this rank's own {@code source} and sends it on, in one pass over the source.
     *
     * @param origin the index at which the source's first element belongs
     */
    Hop take(Memory source, long origin, Range range, int to) {
        boolean keeps = !source.equals(data) && !data.isVoid();
        boolean sends = to != Hop.NOBODY || branches.length > 0;
        return hop(Hop.NOBODY, keeps || sends ? range : Range.EMPTY, to, (in, index, count, out) -> {
            for (Packet packet : out) {
                packet.lendOrFill(source, index - origin, count);
            }
            if (keeps) {
                copy(source, index - origin, index, count);
            }
            return count * elementBytes;
        });
    }

    private void copy(Memory source, long sourceIndex, long index, int count) {
        if (data instanceof BufferMemory buffer) {
            source.read(sourceIndex, buffer, (int) index, count);
        } else if (source instanceof BufferMemory buffer) {
            data.write(index, buffer, (int) sourceIndex, count);
        } else {
            Packet staging = team.scratch(count * elementBytes);
            staging.fill(source, sourceIndex, count);
            staging.copyTo(data, index, count);
        }
    }

    private Hop hop(int from, Range range, int to, Hop.Work work) {
        return new Hop(team, Hop.peers(from, Hop.NO_PEERS), Hop.peers(to, branches), range, packetElements, work);
    }
}
