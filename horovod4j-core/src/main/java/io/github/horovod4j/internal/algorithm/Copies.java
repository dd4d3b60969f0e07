package io.github.horovod4j.internal.algorithm;

import io.github.horovod4j.internal.memory.Memory;

/** The verbs that move a tensor's elements unchanged. */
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

    Hop send(Range range, int to) {
        return pass(Hop.NOBODY, range, to);
    }

    Hop receive(int from, Range range) {
        return pass(from, range, Hop.NOBODY);
    }

    /** Receives into the tensor and sends from it. Either peer may be {@link Hop#NOBODY}. */
    Hop pass(int from, Range range, int to) {
        return new Hop(team, from, to, range, packetElements, (in, index, count, out) -> {
            if (from != Hop.NOBODY) {
                in.copyTo(data, index, count);
            }
            if (to != Hop.NOBODY) {
                out.lendOrFill(data, index, count);
            }
            return count * elementBytes;
        });
    }
}
