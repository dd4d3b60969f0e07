package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.error.HorovodException;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.algorithm.Algorithms;
import io.github.horovod4j.internal.controller.autotune.Autotuner;
import io.github.horovod4j.internal.jit.NoInline;
import io.github.horovod4j.internal.negotiation.Batch;
import io.github.horovod4j.internal.negotiation.Members;
import io.github.horovod4j.internal.negotiation.Negotiator;
import io.github.horovod4j.internal.negotiation.Policy;
import io.github.horovod4j.internal.negotiation.Poll;
import io.github.horovod4j.internal.negotiation.Signature;
import io.github.horovod4j.internal.negotiation.Topic;
import io.github.horovod4j.internal.negotiation.Tree;
import io.github.horovod4j.internal.negotiation.Wait;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.transport.wire.MalformedMessageException;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Ranks that negotiate and transfer together: all those of a communicator, or two of them for their messages. Any
 * thread may make one and use its pending calls; the rest belongs to the thread at the wheel.
 */
public final class Group {
    /**
     * Tells groups apart.
     *
     * @param scope the communicator's number, which is never used again
     * @param peer for two ranks' messages the other's rank in the job, else {@link #ALL}
     */
    record Key(int scope, int peer) {
        static final int ALL = -1;

        static Key fromWire(int code, int sender) {
            return new Key(code / 2, code % 2 == 0 ? ALL : sender);
        }

        int toWire() {
            return 2 * scope + (isPair() ? 1 : 0);
        }

        boolean isPair() {
            return peer != ALL;
        }
    }

    private final Key key;
    private final Members members;
    private final int rank;
    private final RankContext context;
    private final Negotiator<Request> negotiator;
    private final TransferQueues transfers;
    private final StallWatch stalls;
    private final Policy policy;
    private final BooleanSupplier removed;
    private final @Nullable Autotuner autotuner;

    private final Names names;

    /** Messages may share a name, so they take no seat. */
    private final Set<Request> pendingMessages = ConcurrentHashMap.newKeySet();

    /** Whether the engine knows of this group. */
    boolean attached;

    Group(Key key, int lane, Members members, RankContext context, BooleanSupplier removed) {
        this.removed = removed;
        this.key = key;
        this.members = members;
        this.context = context;
        rank = members.indexOf(context.rank());
        Settings settings = context.settings();
        Negotiator.Rules rules = new Negotiator.Rules(
                settings.get(SettingTable.CYCLE_TIME).toNanos(),
                settings.get(SettingTable.CACHE_CAPACITY),
                context.transport().tuning().inlineBytes(),
                Tree.DEFAULT_WIDTH,
                settings.get(SettingTable.DETERMINISTIC));
        names = new Names(rules.cacheCapacity());
        negotiator = new Negotiator<>(rank, members, rules, context.reducers(), new NegotiationHost());
        Links links = new Links(context, members, lane);
        policy = Policy.of(settings);
        Algorithms algorithms = new Algorithms(links, context.reducers(), policy.tactic());
        boolean tunes = settings.get(SettingTable.AUTOTUNE) && key.scope == Scope.WORLD && !key.isPair() && rank == 0;
        autotuner = tunes
                ? new Autotuner(
                        settings,
                        policy,
                        algorithms.worthTrying(),
                        links.tuning().data().slotBytes(),
                        context.recorder()::tuned)
                : null;
        Planner planner = new Planner(algorithms, members, rank);
        transfers = new TransferQueues(
                key.isPair(),
                rank,
                () -> new TransferQueue(
                        links, planner, context, (request, nowNanos) -> end(request, request.spoiledBy(), nowNanos)));
        // The first rank hears of every stall, so one warning serves the group. Of a pair, either may not have begun.
        stalls = new StallWatch(members, rank == 0 || key.isPair(), settings);
    }

    public int rank() {
        return rank;
    }

    public int size() {
        return members.size();
    }

    Key key() {
        return key;
    }

    /** Returns what {@code name} was last used for, which is most likely what it is used for now. */
    public @Nullable Topic latestTopic(String name) {
        return names.latest(name);
    }

    public Topic topic(String name, Signature signature) {
        return names.intern(name, signature);
    }

    /** Returns false if a call of that name is already pending, and throws if the process set has been removed. */
    boolean claimName(Request request) {
        boolean claimed = key.isPair() ? pendingMessages.add(request) : names.claim(request);
        // A thread that removes the set marks it and then looks for claims, so one of the two sees the other.
        if (claimed && removed.getAsBoolean()) {
            releaseName(request);
            throw Failures.refused(context.rank(), request.name(), Scope.REMOVED, null);
        }
        return claimed;
    }

    void releaseName(Request request) {
        if (request.seat != null) {
            request.seat.vacate();
        } else if (key.isPair()) {
            pendingMessages.remove(request);
        }
    }

    /** Returns the name of a call that has been accepted and has not ended, if there is one. */
    Optional<String> anyPending() {
        return key.isPair() ? pendingMessages.stream().map(Request::name).findAny() : names.anyTaken();
    }

    /** Returns the ranks of the job that this one keeps watch on. */
    int[] neighbours() {
        return Arrays.stream(Tree.of(rank, size(), Tree.DEFAULT_WIDTH).watched())
                .map(members::jobRank)
                .toArray();
    }

    void submit(Request request, long nowNanos) {
        context.tally().started++;
        request.span().called(nowNanos);
        negotiator.submit(request, nowNanos);
    }

    void receive(int jobRank, WireReader message, long nowNanos) {
        context.tally().signsOfLife++;
        try {
            negotiator.receive(members.indexOf(jobRank), message, nowNanos);
        } catch (MalformedMessageException e) {
            throw e.sentBy(jobRank);
        }
    }

    /** Returns whether any data moved. */
    boolean advance(long nowNanos) {
        boolean started = negotiator.mayFlush() && NoInline.call(Group::flush, this, nowNanos);
        return transfers.advance(nowNanos) || started;
    }

    /** Returns whether that gave idle pipes something to do. */
    private boolean flush(long nowNanos) {
        boolean idle = transfers.isEmpty();
        try {
            negotiator.flush(nowNanos, idle);
        } catch (MalformedMessageException e) {
            throw e.sentBy(members.jobRank(negotiator.orderer()));
        }
        return idle && !transfers.isEmpty();
    }

    boolean hasDataToMove() {
        return !transfers.isEmpty() || negotiator.hasAgreedCalls();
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
        List<Wait> waits =
                negotiator.waits(sinceNanos -> sinceNanos - nowNanos > 0 || stalls.minds(nowNanos - sinceNanos));
        if (waits.stream().anyMatch(wait -> wait.sinceNanos() - nowNanos > 0)) {
            // A wait that is meant counts as work.
            context.peers().progress().note(nowNanos);
        }
        // A join waits for as long as the others have work, so its clock restarts whenever any rank ends a call.
        waits.replaceAll(wait -> wait.name().equals(Job.JOIN)
                ? wait.notBefore(context.peers().progress().lastNanos())
                : wait);
        waits.addAll(transfers.waits(nowNanos));
        stalls.check(waits, nowNanos);
    }

    /** Forgets the refusals that no peer ever matched, so that they do not count as work for ever. */
    void retire() {
        long unmatched = negotiator.waits().stream().filter(Wait::calledHere).count();
        context.inFlight().forget(this);
        context.tally().ended += unmatched;
        context.tally().pending.addAndGet(-unmatched);
    }

    /** The record comes first, so that a caller who is done finds its call counted. */
    private void end(Request request, @Nullable HorovodException failure, long nowNanos) {
        context.tally().ended++;
        if (!request.isStandIn()) {
            context.tally().pending.decrementAndGet();
            context.recorder().ended(request.span(), request.inputBytes(), failure, nowNanos);
        }
        request.end(failure);
        // Last, so that a fault in the lines above leaves the call where the end of the job will find it.
        context.inFlight().remove(request);
    }

    private final class NegotiationHost implements Negotiator.Host<Request> {
        @Override
        public void send(int peer, WireWriter message) {
            context.peers().send(members.jobRank(peer), key.toWire(), message);
        }

        @Override
        public Topic intern(Topic topic) {
            return names.intern(topic.name(), topic.signature());
        }

        @Override
        public Request standIn(Topic topic) {
            context.tally().started++;
            return new Request(Group.this, topic, new Operands.Absent(topic.signature()), false);
        }

        @Override
        public void decided(Request call, Poll poll, long nowNanos) {
            context.recorder().decided(call.span(), poll, members, nowNanos);
        }

        @Override
        public void completed(Request call, long nowNanos) {
            end(call, null, nowNanos);
        }

        @Override
        public void failed(Request call, OperationFailedException failure, long nowNanos) {
            end(call, failure, nowNanos);
        }

        @Override
        public void run(Batch<Request> batch, long nowNanos) {
            transfers.add(batch);
            for (int i = 0; autotuner != null && i < batch.calls().size(); i++) {
                autotuner.observe(batch.calls().get(i).topic(), nowNanos);
            }
        }

        @Override
        public Policy policy() {
            return autotuner == null ? policy : autotuner.policy();
        }
    }
}
