package io.github.horovod4j.internal.algorithm;

import java.util.List;

/** A schedule in progress. It never blocks: each call moves what can be moved. */
public final class Transfer {
    /** Keeps a turn short, so that heartbeats and negotiation flow during a long transfer. */
    private static final int MAX_ROUNDS_PER_TURN = 32;

    private final Schedule schedule;
    private List<Hop> hops = List.of();
    private long nextStage;

    Transfer(Schedule schedule) {
        this.schedule = schedule;
    }

    /** Returns whether anything moved. */
    public boolean advance() {
        int rounds = 0;
        while (rounds < MAX_ROUNDS_PER_TURN && !isDone() && advanceEachHop()) {
            rounds++;
        }
        return rounds > 0;
    }

    private boolean advanceEachHop() {
        boolean moved = false;
        for (int i = 0; i < hops.size(); i++) {
            moved |= hops.get(i).advance();
        }
        return moved;
    }

    /** Tells whether every stage is over, first moving on from one that is. */
    public boolean isDone() {
        while (isStageDone()) {
            if (nextStage == schedule.stageCount()) {
                return true;
            }
            hops = schedule.stage(nextStage++);
        }
        return false;
    }

    private boolean isStageDone() {
        for (int i = 0; i < hops.size(); i++) {
            if (!hops.get(i).isDone()) {
                return false;
            }
        }
        return true;
    }

    /** Returns the peers that this rank is waiting for. */
    public int[] awaitedPeers() {
        return hops.stream()
                .mapToInt(Hop::awaitedPeer)
                .filter(peer -> peer != Hop.NOBODY)
                .distinct()
                .toArray();
    }
}
