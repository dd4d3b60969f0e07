package io.github.horovod4j.internal.store;

import io.github.horovod4j.error.OperationFailedException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One call of a user, as phases. A phase starts once every RPC of the one before has had its response. */
final class StoreCall {
    /** How a phase is ordered with the client's other calls. */
    enum Ordering {
        /** Pipes keep their order, so if it is the last, the table's next call may follow at once. */
        PIPELINED,
        /** It waits for other ranks, and the table's next call waits for it. */
        BLOCKING,
        /** It locks a shard, and no other call of this client may send until the lock's release has been sent. */
        LOCKING
    }

    private record Phase(Ordering ordering, List<Rpc> rpcs) {}

    final int table;
    final String description;
    private final Deque<Phase> phases = new ArrayDeque<>();

    @Nullable
    OperationFailedException failure;

    StoreCall(int table, String description) {
        this.table = table;
        this.description = description;
    }

    StoreCall then(Ordering ordering, List<Rpc> rpcs) {
        phases.add(new Phase(ordering, rpcs));
        return this;
    }

    boolean hasPhases() {
        return !phases.isEmpty();
    }

    Ordering nextOrdering() {
        return phases.element().ordering;
    }

    /** Returns the RPCs of the next phase. A call that has failed moves no more data, but still takes its turn. */
    List<Rpc> takePhase() {
        List<Rpc> rpcs = phases.remove().rpcs;
        return failure == null
                ? rpcs
                : rpcs.stream().filter(rpc -> rpc.type != Rpc.Type.PUSH_PULL).toList();
    }
}
