package io.github.horovod4j.internal.algorithm;

import io.github.horovod4j.internal.kernel.Reducer;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Packet;

/**
 * The verbs that reduce a tensor's elements as they pass. The input is only read, unless it is also the output.
 *
 * @param branches the ranks that this one speaks for: their partials count with its own elements, and they are sent
 *     every result that it gets
 */
@SuppressWarnings("ArrayRecordComponent")
record Reductions(Team team, Memory input, Memory output, Reducer reducer, int packetElements, int[] branches) {
    Reductions speakingFor(int[] peers) {
        return new Reductions(team, input, output, reducer, packetElements, peers);
    }

    Reductions into(Memory newOutput) {
        return new Reductions(team, input, newOutput, reducer, packetElements, branches);
    }

    Range all() {
        return Range.all(input);
    }

    /** Returns the verbs that pass on what {@link #conclude} sends. */
    Copies results() {
        return new Copies(team, output, packetElements).branchingTo(branches);
    }

    /** Sends this rank's elements as the first partials. */
    Hop begin(Range range, int to) {
        return extend(Hop.NOBODY, range, to);
    }

    /** Adds this rank's elements to the partials that come in, if any do, and sends those on. */
    Hop extend(int from, Range range, int to) {
        return new Hop(team, Hop.peers(from, branches), new int[] {to}, range, packetElements, this::extend);
    }

    private int extend(Packet[] in, long index, int count, Packet[] out) {
        if (in.length == 0) {
            reducer.begin(input, index, out[0], count);
        } else {
            reducer.extend(in, input, index, out[0], count);
        }
        return count * reducer.partialBytes();
    }

    /** Adds this rank's elements last of all, keeps the result, and sends it on unless {@code to} is nobody. */
    Hop conclude(int from, Range range, int to) {
        return new Hop(team, Hop.peers(from, branches), Hop.peers(to, branches), range, packetElements, this::conclude);
    }

    private int conclude(Packet[] in, long index, int count, Packet[] out) {
        Packet first = out.length == 0 ? null : out[0];
        reducer.conclude(in, input, output, index, first, count, team.isDeterministic());
        int resultBytes = count * output.carrier().bytes();
        for (int i = 1; i < out.length; i++) {
            // The first packet holds the result only if it could not borrow it.
            if (output.isVoid()) {
                out[i].fill(out[0], resultBytes);
            } else {
                out[i].lendOrFill(output, index, count);
            }
        }
        return resultBytes;
    }

    /** Reduces this rank's elements with nobody's, which still scales them. */
    Hop alone(Range range) {
        return hop(Hop.NOBODY, range, Hop.NOBODY, (in, index, count, out) -> {
            Packet partials = team.scratch(count * reducer.partialBytes());
            reducer.begin(input, index, partials, count);
            reducer.finish(partials, count, output, index);
            return 0;
        });
    }

    /** Sends on the partials with this rank's elements added, and keeps them without. Either peer may be nobody. */
    Hop scan(int from, Range range, int to) {
        return hop(from, range, to, (in, index, count, out) -> {
            int partialBytes = count * reducer.partialBytes();
            if (from != Hop.NOBODY) {
                if (to != Hop.NOBODY) {
                    reducer.extend(in, input, index, out[0], count);
                }
                reducer.finish(in[0], count, output, index);
                return partialBytes;
            }
            if (to != Hop.NOBODY) {
                // Not straight into the packet, which might borrow the very elements that are overwritten next.
                Packet staging = team.scratch(partialBytes);
                reducer.begin(input, index, staging, count);
                out[0].fill(staging, partialBytes);
            }
            reducer.fillWithIdentity(output, index, count);
            return partialBytes;
        });
    }

    Hop hop(int from, Range range, int to, Hop.Work work) {
        return new Hop(team, from, to, range, packetElements, work);
    }
}
