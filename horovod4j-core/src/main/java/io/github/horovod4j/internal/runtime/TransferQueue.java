package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.internal.algorithm.Algorithms;
import io.github.horovod4j.internal.algorithm.Transfer;
import io.github.horovod4j.internal.kernel.Reducers;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.negotiation.Signature;
import io.github.horovod4j.internal.negotiation.Tree;
import io.github.horovod4j.internal.negotiation.Wait;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs one communicator's batches, one after another, in the order that all its ranks were given. */
final class TransferQueue {
    private final Links links;
    private final Reducers reducers;
    private final Consumer<Request> completed;
    private final Deque<List<Request>> batches = new ArrayDeque<>();
    private @Nullable Transfer running;
    private long lastMovedNanos;

    TransferQueue(Links links, Reducers reducers, Consumer<Request> completed) {
        this.links = links;
        this.reducers = reducers;
        this.completed = completed;
    }

    void add(List<Request> batch) {
        batches.add(batch);
    }

    boolean isEmpty() {
        return batches.isEmpty();
    }

    /** Returns whether anything moved. */
    boolean advance(long nowNanos) {
        if (batches.isEmpty()) {
            return false;
        }
        boolean moved = running == null;
        if (running == null) {
            running = start(batches.element());
        }
        moved |= running.advance();
        if (running.isDone() && links.isFlushed()) {
            moved = true;
            running = null;
            batches.remove().forEach(completed);
        }
        if (moved) {
            lastMovedNanos = nowNanos;
        }
        return moved;
    }

    /** Fusion copies nothing here. The batch is seen as one run, and is packed a packet at a time as it is sent. */
    private Transfer start(List<Request> batch) {
        List<Memory> tensors = new ArrayList<>(batch.size());
        for (Request request : batch) {
            tensors.add(request.data());
        }
        Memory data = Memory.chain(tensors);
        Signature signature = batch.get(0).signature();
        return switch (signature.collective()) {
            case ALLREDUCE -> Algorithms.allreduce(links, data, reducers.get(signature.type(), signature.op()));
            case BROADCAST -> Algorithms.broadcast(links, data, signature.root());
            case BARRIER, REFUSED -> throw new IllegalStateException(signature + " moves no data");
        };
    }

    /** Returns what the running transfer is waiting for, and reports any broken pipe among that. */
    List<Wait> waits(long nowNanos) {
        int[] awaited = running == null ? new int[0] : running.awaitedPeers();
        if (awaited.length == 0) {
            return List.of();
        }
        links.checkEnds(awaited, nowNanos);
        List<Tree.Run> missing = Arrays.stream(awaited)
                .mapToObj(peer -> new Tree.Run(peer, peer + 1))
                .toList();
        return List.of(new Wait(batches.element().get(0).name(), lastMovedNanos, missing));
    }
}
