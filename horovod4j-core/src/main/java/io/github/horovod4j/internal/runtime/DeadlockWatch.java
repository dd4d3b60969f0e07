package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.internal.negotiation.Tree;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.transport.wire.WireReader;
import java.time.Duration;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Finds a deadlock within seconds, where a stall would take the whole of its deadline.
 *
 * <p>A rank stands still while all its threads are blocked, no data is due to move, and nothing has happened in any
 * negotiation. Ranks pass up the job's tree the span in which they and all beneath them stood still. If rank 0 finds a
 * span common to all that is longer than any message takes, nothing is under way, and nothing ever will be.
 */
final class DeadlockWatch {
    private static final long CERTAIN_AFTER_NANOS = Duration.ofSeconds(2).toNanos();

    private final RankContext context;
    private final Tree tree;
    private final boolean enabled;
    private final List<Tree.Run> beneath = new ArrayList<>();
    private final Map<Integer, Standstill> reports = new HashMap<>();
    private long eventsSeen = -1;
    private long stillSinceNanos;

    DeadlockWatch(RankContext context, int size) {
        this.context = context;
        tree = Tree.of(context.rank(), size, Tree.DEFAULT_WIDTH);
        enabled = !context.settings().get(SettingTable.DEADLOCK_CHECK_DISABLE);
        beneath.addAll(tree.children());
        if (context.rank() == 0) {
            beneath.addAll(tree.crown().subList(1, tree.crown().size()));
        }
    }

    void received(int rank, WireReader report, long nowNanos) {
        reports.put(rank, Standstill.read(report, nowNanos));
    }

    void tick(List<Group> groups, long nowNanos) {
        RankContext.Tally tally = context.tally();
        long events = tally.started + tally.ended + tally.signsOfLife;
        boolean still =
                context.callers().areAllBlocked() && enabled && groups.stream().noneMatch(Group::hasDataToMove);
        if (!still || events != eventsSeen) {
            eventsSeen = still ? events : -1;
            stillSinceNanos = nowNanos;
            return;
        }
        // A vote may be held up on its way here, but then so is the heartbeat behind it.
        Standstill all = new Standstill(
                stillSinceNanos,
                context.peers().allHeardAfterNanos(nowNanos),
                !context.callers().awaitedNames().isEmpty(),
                pendingNames());
        for (Tree.Run run : beneath) {
            Standstill report = reports.get(run.speaker());
            if (run.length() == 1 && context.peers().departed().contains(run.speaker())) {
                continue;
            }
            if (report == null) {
                return;
            }
            all = all.and(report);
        }
        if (context.rank() != 0 && all.lengthNanos() > 0) {
            context.peers().reportStandstill(Math.max(0, tree.parent()), all.write(nowNanos));
        } else if (all.blocked() && all.lengthNanos() >= CERTAIN_AFTER_NANOS) {
            throw all.explain(tree.size());
        }
    }

    /** Lists first what threads are waiting for. */
    private Map<String, BitSet> pendingNames() {
        BitSet self = new BitSet();
        self.set(context.rank());
        Map<String, BitSet> names = new LinkedHashMap<>();
        Stream.concat(
                        context.callers().awaitedNames().stream(),
                        context.inFlight().accepted().map(Request::name))
                .limit(Standstill.MAX_NAMES)
                .forEach(name -> names.put(name, self));
        return names;
    }
}
