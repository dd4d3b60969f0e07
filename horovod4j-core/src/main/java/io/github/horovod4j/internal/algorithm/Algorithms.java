package io.github.horovod4j.internal.algorithm;

import io.github.horovod4j.internal.kernel.Reducer;
import io.github.horovod4j.internal.memory.Memory;
import java.util.List;

/** The one place that chooses an algorithm, and only from values that all ranks share. */
public final class Algorithms {
    private Algorithms() {}

    public static Transfer allreduce(Team team, Memory data, Reducer reducer) {
        return new Transfer(team.size() == 1 ? Schedule.EMPTY : new RingAllreduce(team, data, reducer));
    }

    /** Streams around the ring from the root. Each rank sends S bytes at most, and forwards a packet as it arrives. */
    public static Transfer broadcast(Team team, Memory data, int root) {
        int from = team.rank() == root ? Hop.NOBODY : team.previous();
        int to = team.next() == root ? Hop.NOBODY : team.next();
        return new Transfer(Schedule.of(List.of(new Copies(team, data).pass(from, Range.all(data), to))));
    }
}
