package io.github.horovod4j.internal.algorithm;

import io.github.horovod4j.internal.kernel.Reducer;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Packet;

/** The verbs that reduce a tensor's elements as they pass. The input is only read, unless it is also the output. */
final class Reductions {
    private final Team team;
    private final Memory input;
    private final Memory output;
    private final Reducer reducer;
    private final int packetElements;

    Reductions(Team team, Memory input, Memory output, Reducer reducer, Tactic tactic) {
        this.team = team;
        this.input = input;
        this.output = output;
        this.reducer = reducer;
        packetElements = tactic.packetElements(team, reducer.partialBytes());
    }

    Range all() {
        return Range.all(input);
    }

    int packetElements() {
        return packetElements;
    }

    /** Returns the verbs that pass on what {@link #conclude} sends. */
    Copies results() {
        return new Copies(team, output, packetElements);
    }

    /** Sends this rank's elements as the first partials. */
    Hop begin(Range range, int to) {
        return hop(Hop.NOBODY, range, to, (in, index, count, out) -> {
            reducer.begin(input, index, out, count);
            return count * reducer.partialBytes();
        });
    }

    /** Adds this rank's elements to the partials that come in, and sends those on. */
    Hop extend(int from, Range range, int to) {
        return hop(from, range, to, (in, index, count, out) -> {
            reducer.extend(in, input, index, out, count);
            return count * reducer.partialBytes();
        });
    }

    /** Adds this rank's elements last of all, keeps the result, and sends it on unless {@code to} is nobody. */
    Hop conclude(int from, Range range, int to) {
        return hop(from, range, to, (in, index, count, out) -> {
            reducer.conclude(in, input, output, index, to == Hop.NOBODY ? null : out, count, team.isDeterministic());
            return count * output.carrier().bytes();
        });
    }

    /** Reduces this rank's elements with nobody's, which still scales them. */
    Hop alone(Range range) {
        Packet partials = team.scratch();
        return hop(Hop.NOBODY, range, Hop.NOBODY, (in, index, count, out) -> {
            reducer.begin(input, index, partials, count);
            reducer.finish(partials, count, output, index);
            return 0;
        });
    }

    /** Sends on the partials with this rank's elements added, and keeps them without. Either peer may be nobody. */
    Hop scan(int from, Range range, int to) {
        Packet staging = team.scratch();
        return hop(from, range, to, (in, index, count, out) -> {
            if (from != Hop.NOBODY) {
                if (to != Hop.NOBODY) {
                    reducer.extend(in, input, index, out, count);
                }
                reducer.finish(in, count, output, index);
                return count * reducer.partialBytes();
            }
            if (to != Hop.NOBODY) {
                // Not straight into the packet, which might borrow the very elements that are overwritten next.
                reducer.begin(input, index, staging, count);
                out.fill(staging, count * reducer.partialBytes());
            }
            reducer.fillWithIdentity(output, index, count);
            return count * reducer.partialBytes();
        });
    }

    private Hop hop(int from, Range range, int to, Hop.Work work) {
        return new Hop(team, from, to, range, packetElements, work);
    }
}
