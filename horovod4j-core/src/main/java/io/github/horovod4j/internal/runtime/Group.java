package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.error.HorovodException;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.negotiation.Members;
import io.github.horovod4j.internal.negotiation.Negotiator;
import io.github.horovod4j.internal.negotiation.Tree;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.transport.Transport;
import io.github.horovod4j.internal.wire.WireReader;
import io.github.horovod4j.internal.wire.WireWriter;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * One communicator inside the runtime: its negotiation, its transfers and its pending names. Any thread may use the
 * names and ask for the ranks; the rest belongs to the thread that drives the job.
 */
public final class Group {
    private final int id;
    private final Members members;
    private final int rank;
    private final Peers peers;
    private final Negotiator<Request> negotiator;
    private final TransferQueue transfers;
    private final StallWatch stalls;
    private final Map<String, Request> pendingByName = new ConcurrentHashMap<>();
    private long submittedCalls;
    private long endedCalls;

    Group(int id, Members members, Engine.Parts parts, long nowNanos) {
        this.id = id;
        this.members = members;
        rank = members.indexOf(parts.rank());
        peers = parts.peers();
        Settings settings = parts.settings();
        Negotiator.Rules rules = new Negotiator.Rules(
                settings.get(SettingTable.FUSION_THRESHOLD),
                settings.get(SettingTable.CYCLE_TIME).toNanos(),
                settings.get(SettingTable.CACHE_CAPACITY),
                parts.transport().tuning().inlineBytes(),
                Tree.DEFAULT_WIDTH);
        negotiator = new Negotiator<>(rank, members, rules, parts.reducers(), new NegotiationHost());
        Links links = new Links(parts.transport(), peers, members, rank, Transport.CONTROL_LANE + 1 + id);
        transfers = new TransferQueue(links, parts.reducers(), request -> end(request, null));
        stalls = new StallWatch(members, rank, settings, nowNanos);
    }

    public int rank() {
        return rank;
    }

    public int size() {
        return members.size();
    }

    /** Returns false if a call of that name is already pending. */
    boolean claimName(Request request) {
        return pendingByName.putIfAbsent(request.name(), request) == null;
    }

    void releaseName(Request request) {
        pendingByName.remove(request.name(), request);
    }

    int[] neighbours() {
        return Arrays.stream(negotiator.neighbours()).map(members::jobRank).toArray();
    }

    boolean isBusy() {
        return submittedCalls != endedCalls;
    }

    long endedCalls() {
        return endedCalls;
    }

    void submit(Request request, long nowNanos) {
        submittedCalls++;
        negotiator.submit(request, nowNanos);
    }

    void receive(int jobRank, WireReader message, long nowNanos) {
        negotiator.receive(members.indexOf(jobRank), message, nowNanos);
    }

    /** Returns whether any data moved. */
    boolean advance(long nowNanos) {
        negotiator.flush(nowNanos, transfers.isEmpty());
        return transfers.advance(nowNanos);
    }

    long nanosUntilNextOrder(long nowNanos) {
        return transfers.isEmpty() ? negotiator.nanosUntilNextOrder(nowNanos) : Long.MAX_VALUE;
    }

    /** Fails the job if an operation waits for a rank that has said goodbye. */
    void checkNotStrandedBy(int jobRank) {
        int peer = members.indexOf(jobRank);
        Optional<String> stranded = peer < 0 ? Optional.empty() : negotiator.strandedBy(peer);
        if (stranded.isPresent()) {
            throw Failures.left(jobRank, stranded.get());
        }
    }

    void tick(long nowNanos) {
        stalls.check(transfers.waits(nowNanos), nowNanos);
        stalls.check(negotiator.waits(), nowNanos);
    }

    /** Returns every call that has been accepted and has not ended, wherever it has got to. */
    Collection<Request> pending() {
        return pendingByName.values();
    }

    private void end(Request request, @Nullable HorovodException failure) {
        endedCalls++;
        request.end(failure);
    }

    private final class NegotiationHost implements Negotiator.Host<Request> {
        @Override
        public void send(int peer, WireWriter message) {
            peers.send(members.jobRank(peer), id, message);
        }

        @Override
        public void completed(Request call) {
            end(call, null);
        }

        @Override
        public void failed(Request call, OperationFailedException failure) {
            end(call, failure);
        }

        @Override
        public void run(List<Request> batch) {
            transfers.add(batch);
        }
    }
}
