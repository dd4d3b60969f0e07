package io.github.horovod4j.internal.runtime;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.internal.algorithm.Transfer;
import io.github.horovod4j.internal.jit.NoInline;
import io.github.horovod4j.internal.negotiation.Batch;
import io.github.horovod4j.internal.negotiation.Tree;
import io.github.horovod4j.internal.negotiation.Wait;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Deque;
import java.util.List;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/** Runs batches one after another, in the order that all ranks of their group were given. */
final class TransferQueue {
    /** Keeps a turn short, so that heartbeats and negotiation flow during a long transfer. */
    private static final int MAX_ADVANCES_PER_TURN = 32;

    private final Links links;
    private final Planner planner;
    private final RankContext context;
    private final ObjLongConsumer<Request> finished;
    private final Deque<Batch<Request>> batches = new ArrayDeque<>();
    private @Nullable Transfer running;
    private long startedNanos;
    private long lastMovedNanos;
    private boolean movedSinceTick;

    TransferQueue(Links links, Planner planner, RankContext context, ObjLongConsumer<Request> finished) {
        this.context = context;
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

    /** Moves the first batch on, and returns whether anything moved. */
    boolean advance(long nowNanos) {
        boolean moved = running == null && NoInline.call(TransferQueue::start, this, nowNanos);
        Transfer transfer = requireNonNull(running);
        for (int turns = 0; turns < MAX_ADVANCES_PER_TURN && transfer.advance(); turns++) {
            moved = true;
        }
        if (transfer.isDone() && links.isFlushed()) {
            moved = NoInline.call(TransferQueue::finish, this, context.clock().getAsLong());
        }
        if (moved) {
            lastMovedNanos = nowNanos;
            movedSinceTick = true;
        }
        return moved;
    }

    private boolean start(long nowNanos) {
        startedNanos = nowNanos;
        List<Request> calls = batches.element().calls();
        for (Request request : calls) {
            request.span().started(calls.size(), nowNanos);
        }
        running = planner.plan(batches.element());
        return true;
    }

    private boolean finish(long nowNanos) {
        running = null;
        context.recorder().transferred(nowNanos - startedNanos);
        for (Request request : batches.remove().calls()) {
            finished.accept(request, nowNanos);
        }
        return true;
    }

    /** Returns what the running transfer is waiting for, and reports any broken pipe among that. */
    List<Wait> waits(long nowNanos) {
        if (movedSinceTick) {
            movedSinceTick = false;
            context.peers().progress().note(nowNanos);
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
