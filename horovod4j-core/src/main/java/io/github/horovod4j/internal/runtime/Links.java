package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.internal.algorithm.Layout;
import io.github.horovod4j.internal.algorithm.Team;
import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.negotiation.Members;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.internal.transport.Tuning;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One group's data pipes. They have a lane of their own, so groups never hold each other up. */
final class Links implements Team {
    private final RankContext context;
    private final Members members;
    private final int rank;
    private final int lane;
    private final boolean deterministic;
    private final @Nullable Pipe[] pipes;
    private final List<Pipe> opened = new ArrayList<>();
    private @Nullable Packet scratch;
    private int scratchBytes;
    private @Nullable Layout layout;

    Links(RankContext context, Members members, int lane) {
        this.context = context;
        this.members = members;
        this.lane = lane;
        rank = members.indexOf(context.rank());
        deterministic = context.settings().get(SettingTable.DETERMINISTIC);
        pipes = new Pipe[members.size()];
    }

    @Override
    public int rank() {
        return rank;
    }

    @Override
    public int size() {
        return pipes.length;
    }

    @Override
    public Layout layout() {
        if (layout == null) {
            List<Integer> hosts = context.placement().hosts();
            layout = new Layout(rank, size(), member -> hosts.get(members.jobRank(member)));
        }
        return layout;
    }

    @Override
    public Tuning tuning() {
        return context.transport().tuning();
    }

    @Override
    public boolean isDeterministic() {
        return deterministic;
    }

    @Override
    public Pipe pipeTo(int peer) {
        Pipe pipe = pipes[peer];
        if (pipe == null) {
            context.peers().meet(members.jobRank(peer));
            pipe = context.transport().open(members.jobRank(peer), lane);
            pipes[peer] = pipe;
            opened.add(pipe);
        }
        return pipe;
    }

    @Override
    public Packet scratch(int bytes) {
        if (scratch == null || bytes > scratchBytes) {
            scratchBytes = Math.max(bytes, 2 * scratchBytes);
            scratch = Packet.onHeap(scratchBytes);
        }
        return scratch.moveTo(0, bytes);
    }

    @Override
    public void offload(Runnable task) {
        context.errands().execute(task);
    }

    boolean isFlushed() {
        for (int i = 0; i < opened.size(); i++) {
            if (!opened.get(i).isFlushed()) {
                return false;
            }
        }
        return true;
    }

    /** Reports those of {@code awaited} whose pipes have ended. */
    void checkEnds(BitSet awaited, long waitedNanos, long nowNanos) {
        awaited.stream().forEach(peer -> {
            context.peers().checkStillSending(members.jobRank(peer), waitedNanos, nowNanos);
            String reason = pipeTo(peer).endReason();
            if (reason != null) {
                context.peers().suspect(members.jobRank(peer), reason, nowNanos);
            }
        });
    }
}
