package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.internal.algorithm.Transfer;
import io.github.horovod4j.internal.negotiation.Batch;
import io.github.horovod4j.internal.negotiation.Tree;
import io.github.horovod4j.internal.negotiation.Wait;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Deque;
import java.util.List;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/** Runs one communicator's batches, one after another, in the order that all its ranks were given. */
final class TransferQueue {
    /** Keeps a turn short, so that heartbeats and negotiation flow during a long transfer. */
    private static final int MAX_ADVANCES_PER_TURN = 32;

    private final Links links;
    private final Planner planner;
    private final Parts parts;
    private final ObjLongConsumer<Request> finished;
    private final Deque<Batch<Request>> batches = new ArrayDeque<>();
    private @Nullable Transfer running;
    private long startedNanos;
    private long lastMovedNanos;
    private boolean movedSinceTick;

    TransferQueue(Links links, Planner planner, Parts parts, ObjLongConsumer<Request> finished) {
        this.parts = parts;
        this.links = links;
        this.planner = planner;
        this.finished = finished;
    }

    void add(Batch<Request> batch) {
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
            startedNanos = nowNanos;
            for (Request request : batches.element().calls()) {
                request.span().started(batches.element().calls().size(), nowNanos);
            }
            running = planner.plan(batches.element());
        }
        for (int turns = 0; turns < MAX_ADVANCES_PER_TURN && running.advance(); turns++) {
            moved = true;
        }
        if (running.isDone() && links.isFlushed()) {
            moved = true;
            running = null;
            long endedNanos = parts.clock().getAsLong();
            parts.recorder().transferred(endedNanos - startedNanos);
            for (Request request : batches.remove().calls()) {
                finished.accept(request, endedNanos);
            }
        }
        if (moved) {
            lastMovedNanos = nowNanos;
            movedSinceTick = true;
        }
        return moved;
    }

    /** Returns what the running transfer is waiting for, and reports any broken pipe among that. */
    List<Wait> waits(long nowNanos) {
        if (movedSinceTick) {
            movedSinceTick = false;
            parts.peers().noteProgress(nowNanos);
        }
        BitSet awaited = new BitSet();
        if (running != null) {
            running.findAwaited(awaited);
        }
        if (awaited.isEmpty()) {
            return List.of();
        }
        links.checkEnds(awaited, nowNanos - lastMovedNanos, nowNanos);
        List<Tree.Run> missing =
                awaited.stream().mapToObj(peer -> new Tree.Run(peer, peer + 1)).toList();
        return List.of(new Wait(batches.element().calls().get(0).name(), true, lastMovedNanos, missing));
    }
}
