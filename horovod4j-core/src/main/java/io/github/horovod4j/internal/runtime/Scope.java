package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.internal.negotiation.Members;
import io.github.horovod4j.internal.transport.Transport;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One communicator, as the runtime knows it. Every rank of the job has one for it, member or not. Thread-safe. */
public final class Scope {
    static final int WORLD = 0;
    static final String REMOVED = "its process set has been removed";
    private static final int LANES_PER_SLOT = 2;

    private final int number;
    private final int slot;
    private final Members members;
    private final RankContext context;
    private final int rank;
    private final @Nullable Group group;
    private final Map<Integer, Group> pairs = new ConcurrentHashMap<>();
    private volatile boolean removed;

    /** The {@code slot} picks the lanes. A removed communicator's is used again, and with it its pipes. */
    Scope(int number, int slot, Members members, RankContext context) {
        this.number = number;
        this.slot = slot;
        this.members = members;
        this.context = context;
        rank = members.indexOf(context.rank());
        group = rank < 0
                ? null
                : new Group(new Group.Key(number, Group.Key.ALL), firstLane(), members, context, this::isRemoved);
    }

    int firstLane() {
        return Transport.CONTROL_LANE + 1 + LANES_PER_SLOT * slot;
    }

    public int number() {
        return number;
    }

    int slot() {
        return slot;
    }

    public Members members() {
        return members;
    }

    /** Returns this rank's number here, or -1 if it is no member. */
    public int rank() {
        return rank;
    }

    /** Returns the group of all members, or throws if this rank may not make the call {@code name} here. */
    public Group group(String name) {
        if (group == null || removed) {
            String why = removed ? REMOVED : "it is not in the process set " + members + ". Check isMember() first";
            throw Failures.refused(context.rank(), name, why, null);
        }
        return group;
    }

    /** Returns the group for this rank's messages with another member. */
    public Group pairWith(int peer) {
        return pairs.computeIfAbsent(
                peer,
                unused -> new Group(
                        new Group.Key(number, members.jobRank(peer)),
                        firstLane() + 1,
                        new Members(members.jobRank(Math.min(rank, peer)), members.jobRank(Math.max(rank, peer))),
                        context,
                        this::isRemoved));
    }

    Optional<Group> ownGroup() {
        return Optional.ofNullable(group);
    }

    boolean isRemoved() {
        return removed;
    }

    void setRemoved(boolean isRemoved) {
        removed = isRemoved;
    }

    Optional<String> anyPending() {
        return Stream.concat(ownGroup().stream(), pairs.values().stream())
                .flatMap(each -> each.anyPending().stream())
                .findAny();
    }
}
