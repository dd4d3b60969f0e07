package io.github.horovod4j.internal.algorithm;

import io.github.horovod4j.internal.kernel.Reducer;
import io.github.horovod4j.internal.memory.Memory;

/** The verbs that reduce a tensor's elements as they pass. Only the last writes to the tensor. */
final class Reductions {
    private final Team team;
    private final Memory data;
    private final Reducer reducer;
    private final int packetElements;

    Reductions(Team team, Memory data, Reducer reducer) {
        this.team = team;
        this.data = data;
        this.reducer = reducer;
        packetElements = team.tuning().data().slotBytes() / reducer.partialBytes();
    }

    int packetElements() {
        return packetElements;
    }

    /** Returns the verbs that pass on what {@link #conclude} sends. */
    Copies results() {
        return new Copies(team, data, packetElements);
    }

    /** Sends this rank's elements as the first partials. */
    Hop begin(Range range, int to) {
        return new Hop(team, Hop.NOBODY, to, range, packetElements, (in, index, count, out) -> {
            reducer.begin(data, index, out, count);
            return count * reducer.partialBytes();
        });
    }

    /** Adds this rank's elements to the partials that come in, and sends those on. */
    Hop extend(int from, Range range, int to) {
        return new Hop(team, from, to, range, packetElements, (in, index, count, out) -> {
            reducer.extend(in, data, index, out, count);
            return count * reducer.partialBytes();
        });
    }

    /** Adds this rank's elements last of all, keeps the result, and sends it on. */
    Hop conclude(int from, Range range, int to) {
        return new Hop(team, from, to, range, packetElements, (in, index, count, out) -> {
            reducer.conclude(in, data, index, out, count, team.size());
            return count * data.carrier().bytes();
        });
    }
}
