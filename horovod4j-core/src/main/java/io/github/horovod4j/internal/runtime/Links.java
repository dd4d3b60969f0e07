package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.internal.algorithm.Team;
import io.github.horovod4j.internal.negotiation.Members;
import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.internal.transport.Transport;
import io.github.horovod4j.internal.transport.Tuning;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One communicator's data pipes. They have a lane of their own, so communicators never hold each other up. */
final class Links implements Team {
    private final Transport transport;
    private final Peers peers;
    private final Members members;
    private final int rank;
    private final int lane;
    private final @Nullable Pipe[] pipes;
    private final List<Pipe> opened = new ArrayList<>();

    Links(Transport transport, Peers peers, Members members, int rank, int lane) {
        this.transport = transport;
        this.peers = peers;
        this.members = members;
        this.rank = rank;
        this.lane = lane;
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
    public Tuning tuning() {
        return transport.tuning();
    }

    @Override
    public Pipe pipeTo(int peer) {
        Pipe pipe = pipes[peer];
        if (pipe == null) {
            peers.meet(members.jobRank(peer));
            pipe = transport.open(members.jobRank(peer), lane);
            pipes[peer] = pipe;
            opened.add(pipe);
        }
        return pipe;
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
    void checkEnds(int[] awaited, long nowNanos) {
        for (int peer : awaited) {
            String reason = pipeTo(peer).endReason();
            if (reason != null) {
                peers.suspect(members.jobRank(peer), reason, nowNanos);
            }
        }
    }
}
