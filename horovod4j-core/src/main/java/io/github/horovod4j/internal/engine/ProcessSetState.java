package io.github.horovod4j.internal.engine;

import io.github.horovod4j.internal.op.Ranks;
import io.github.horovod4j.internal.transport.Transport;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One process set, as the engine knows it. Every rank of the job has one for it, member or not. Thread-safe. */
public final class ProcessSetState {
    static final int WORLD = 0;
    static final String REMOVED = "its process set has been removed";
    private static final int LANES_PER_SET = 2;

    private final int id;
    private final int laneIndex;
    private final Ranks ranks;
    private final RankContext context;
    private final int rank;
    private final @Nullable Pipeline pipeline;
    private final Map<Integer, Pipeline> pairs = new ConcurrentHashMap<>();
    private volatile boolean removed;

    /** The {@code laneIndex} picks the lanes. A removed process set's is used again, and with it its pipes. */
    ProcessSetState(int id, int laneIndex, Ranks ranks, RankContext context) {
        this.id = id;
        this.laneIndex = laneIndex;
        this.ranks = ranks;
        this.context = context;
        rank = ranks.indexOf(context.rank());
        pipeline = rank < 0
                ? null
                : new Pipeline(new Pipeline.Key(id, Pipeline.Key.ALL), firstLane(), ranks, context, this::isRemoved);
    }

    int firstLane() {
        return Transport.CONTROL_LANE + 1 + LANES_PER_SET * laneIndex;
    }

    public int id() {
        return id;
    }

    int laneIndex() {
        return laneIndex;
    }

    public Ranks ranks() {
        return ranks;
    }

    /** Returns this rank's number here, or -1 if it is no member. */
    public int rank() {
        return rank;
    }

    /** Returns the pipeline of all ranks, or throws if this rank may not make the call {@code name} here. */
    public Pipeline pipeline(String name) {
        if (pipeline == null || removed) {
            String why = removed ? REMOVED : "it is not in the process set " + ranks + ". Check isMember() first";
            throw Job.refusal(context.rank(), name, why, null);
        }
        return pipeline;
    }

    /** Returns the pipeline for this rank's messages with another member. */
    public Pipeline pairWith(int peer) {
        return pairs.computeIfAbsent(
                peer,
                unused -> new Pipeline(
                        new Pipeline.Key(id, ranks.jobRank(peer)),
                        firstLane() + 1,
                        new Ranks(ranks.jobRank(Math.min(rank, peer)), ranks.jobRank(Math.max(rank, peer))),
                        context,
                        this::isRemoved));
    }

    Optional<Pipeline> ownPipeline() {
        return Optional.ofNullable(pipeline);
    }

    boolean isRemoved() {
        return removed;
    }

    void setRemoved(boolean isRemoved) {
        removed = isRemoved;
    }

    Stream<Pipeline> pipelines() {
        return Stream.concat(ownPipeline().stream(), pairs.values().stream());
    }

    Optional<String> anyPending() {
        return pipelines()
                .flatMap(each -> each.cache().anyLockedName().stream())
                .findAny();
    }
}
