package io.github.horovod4j.internal.health;

import io.github.horovod4j.internal.controller.ControlPipe;
import io.github.horovod4j.internal.controller.ControlPipes;
import io.github.horovod4j.internal.controller.Tree;
import io.github.horovod4j.internal.transport.wire.WireReader;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * Finds a deadlock within seconds, where a stall would take the whole of its deadline.
 *
 * <p>A rank stands still while all its threads are blocked, no data is due to move, and nothing has happened in any
 * negotiation. Ranks pass up the job's tree the span in which they and all beneath them stood still. If rank 0 finds a
 * span common to all that is longer than any message takes, nothing is under way, and nothing ever will be.
 */
public final class DeadlockDetector {
    private static final long CERTAIN_AFTER_NANOS = Duration.ofSeconds(2).toNanos();

    private final Tree tree;
    private final ControlPipes pipes;
    private final HeartbeatMonitor heartbeats;
    private final CallingThreads threads;
    private final List<Tree.Subtree> beneath = new ArrayList<>();
    private final Map<Integer, Standstill> reports = new HashMap<>();
    private long eventsSeen = -1;
    private long stillSinceNanos;

    public DeadlockDetector(Tree tree, ControlPipes pipes, HeartbeatMonitor heartbeats, CallingThreads threads) {
        this.tree = tree;
        this.pipes = pipes;
        this.heartbeats = heartbeats;
        this.threads = threads;
        beneath.addAll(tree.children());
        if (tree.rank() == 0) {
            beneath.addAll(tree.rootGroup().subList(1, tree.rootGroup().size()));
        }
    }

    public void receive(int rank, WireReader report, long nowNanos) {
        reports.put(rank, Standstill.read(report, nowNanos));
    }

    /**
     * Reports a standstill, or on rank 0 fails the job for one.
     *
     * @param mayBeStill false if data is due to move, or deadlock is not to be looked for
     * @param eventCount grows with whatever else happens on this rank
     */
    public void tick(boolean mayBeStill, long eventCount, Supplier<Stream<String>> pendingNames, long nowNanos) {
        boolean still = threads.areAllBlocked() && mayBeStill;
        if (!still || eventCount != eventsSeen) {
            eventsSeen = still ? eventCount : -1;
            stillSinceNanos = nowNanos;
            return;
        }
        Map<String, BitSet> ranksByName = new LinkedHashMap<>();
        BitSet self = new BitSet();
        self.set(tree.rank());
        Stream.concat(threads.awaitedNames().stream(), pendingNames.get())
                .limit(Standstill.MAX_NAMES)
                .forEach(name -> ranksByName.put(name, self));
        // A request may be held up on its way here, but then so is the heartbeat behind it.
        Standstill all = new Standstill(
                stillSinceNanos,
                heartbeats.allHeardAfterNanos(nowNanos),
                !threads.awaitedNames().isEmpty(),
                ranksByName);
        for (Tree.Subtree subtree : beneath) {
            Standstill report = reports.get(subtree.root());
            if (subtree.size() == 1 && heartbeats.departed().contains(subtree.root())) {
                continue;
            }
            if (report == null) {
                return;
            }
            all = all.and(report);
        }
        if (tree.rank() != 0 && all.lengthNanos() > 0) {
            ControlPipe up = pipes.to(Math.max(0, tree.parent()));
            if (!up.hasLeft && !up.hasUnsent()) {
                pipes.send(up.peer, ControlPipes.Kind.STANDSTILL, all.write(nowNanos));
            }
        } else if (all.blocked() && all.lengthNanos() >= CERTAIN_AFTER_NANOS) {
            throw JobFailure.of(all.explain(tree.size()));
        }
    }
}
