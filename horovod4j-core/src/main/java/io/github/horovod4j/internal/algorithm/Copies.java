package io.github.horovod4j.internal.algorithm;

import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Packet;

/** The verbs that move elements unchanged. */
final class Copies {
    private final Team team;
    private final Memory data;
    private final int elementBytes;
    private final int packetElements;

    Copies(Team team, Memory data) {
        this(team, data, team.tuning().data().slotBytes() / data.carrier().bytes());
    }

    /** Both ends of a pipe must cut a range into the same packets, so they pass the same {@code packetElements}. */
    Copies(Team team, Memory data, int packetElements) {
        this.team = team;
        this.data = data;
        this.packetElements = packetElements;
        elementBytes = data.carrier().bytes();
    }

    int packetElements() {
        return packetElements;
    }

    Hop send(Range range, int to) {
        return pass(Hop.NOBODY, range, to);
    }

    Hop receive(int from, Range range) {
        return pass(from, range, Hop.NOBODY);
    }

    /** Keeps what comes in and sends it on. Either peer may be {@link Hop#NOBODY}. */
    Hop pass(int from, Range range, int to) {
        return new Hop(team, from, to, range, packetElements, (in, index, count, out) -> {
            if (from != Hop.NOBODY) {
                in.copyTo(data, index, count);
            }
            if (to != Hop.NOBODY && !out.lend(data, index, count)) {
                if (from == Hop.NOBODY) {
                    out.fill(data, index, count);
                } else {
                    out.fill(in, count * elementBytes);
                }
            }
            return count * elementBytes;
        });
    }

    /** Fills a range from this rank's own {@code source}, whose first element goes to the range's start. */
    Hop take(Memory source, Range range) {
        boolean needless = source.equals(data) || data.isVoid();
        Packet staging = team.scratch();
        return new Hop(
                team,
                Hop.NOBODY,
                Hop.NOBODY,
                needless ? Range.EMPTY : range,
                packetElements,
                (in, index, count, out) -> {
                    staging.fill(source, index - range.start(), count);
                    staging.copyTo(data, index, count);
                    return 0;
                });
    }
}
