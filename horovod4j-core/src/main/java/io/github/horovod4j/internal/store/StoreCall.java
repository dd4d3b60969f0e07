package io.github.horovod4j.internal.store;

import io.github.horovod4j.error.OperationFailedException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One call of a user, as phases. A phase starts once every leg of the one before has had its answer. */
final class StoreCall {
    /** What a phase means for the client's other calls. */
    enum Manner {
        /** Pipes keep their order, so if it is the last, the table's next call may follow at once. */
        PLAIN,
        /** It waits for other ranks, and the table's next call waits for it. */
        GATED,
        /** It locks a shard, and no other call of this client may send until the lock's release has been sent. */
        LOCKING
    }

    private record Phase(Manner manner, List<Leg> legs) {}

    final int table;
    final String description;
    private final Deque<Phase> phases = new ArrayDeque<>();

    @Nullable
    OperationFailedException failure;

    StoreCall(int table, String description) {
        this.table = table;
        this.description = description;
    }

    StoreCall then(Manner manner, List<Leg> legs) {
        phases.add(new Phase(manner, legs));
        return this;
    }

    boolean hasPhases() {
        return !phases.isEmpty();
    }

    Manner nextManner() {
        return phases.element().manner;
    }

    /** Returns the legs of the next phase. A call that has failed moves no more data, but still takes its turn. */
    List<Leg> takePhase() {
        List<Leg> legs = phases.remove().legs;
        return failure == null
                ? legs
                : legs.stream().filter(leg -> leg.verb() != Verb.MOVE).toList();
    }
}
