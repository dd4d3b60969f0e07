package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.internal.jit.NoInline;
import io.github.horovod4j.internal.negotiation.Batch;
import io.github.horovod4j.internal.negotiation.Wait;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * The batches that a group has been ordered to run. Collectives use pipes in both directions, and so run one after
 * another. Two ranks' messages use one direction each, and so have a queue for each sender.
 */
final class TransferQueues {
    private final TransferQueue[] queues;

    private final int rank;

    TransferQueues(boolean ofPair, int rank, Supplier<TransferQueue> newQueue) {
        this.rank = rank;
        queues = Stream.generate(newQueue).limit(ofPair ? 2 : 1).toArray(TransferQueue[]::new);
    }

    void add(Batch<Request> batch) {
        // What this rank sends gets the first turn, so that its peer has something to do.
        queues[batch.calls().get(0).signature().root() == rank ? 0 : queues.length - 1].add(batch);
    }

    boolean isEmpty() {
        return queues[0].isEmpty() && queues[queues.length - 1].isEmpty();
    }

    /** Returns whether anything moved. */
    boolean advance(long nowNanos) {
        boolean moved = false;
        for (TransferQueue queue : queues) {
            moved |= !queue.isEmpty() && NoInline.call(TransferQueue::advance, queue, nowNanos);
        }
        return moved;
    }

    List<Wait> waits(long nowNanos) {
        return Stream.of(queues)
                .flatMap(queue -> queue.waits(nowNanos).stream())
                .toList();
    }
}
