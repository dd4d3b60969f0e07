package io.github.horovod4j.internal.negotiation;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.algorithm.Tactic;
import io.github.horovod4j.internal.kernel.Reducers;
import io.github.horovod4j.internal.transport.wire.MalformedMessageException;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongPredicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * One rank's part in agreeing on a communicator's operations.
 *
 * <p>A call is a vote. Votes merge up the {@link Tree}; the crown exchanges them, and the merged vote of all ranks
 * comes down as the verdict. A mismatch or a small operation ends there. Everything else joins the {@link Agenda}, and
 * runs when rank 0's order arrives, so that all ranks use their pipes in the same sequence.
 *
 * <p>A rank that has joined abstains, and takes part in what the others agree on through a stand-in call.
 */
public final class Negotiator<C extends Call> {
    /** What a negotiator acts through. Peers are numbered within the communicator. */
    public interface Host<C> {
        /** Sends a message reliably and in order. The writer is reused afterwards. */
        void send(int peer, WireWriter message);

        /** Returns the instance of a topic that this rank's own calls use. */
        Topic intern(Topic topic);

        /** Returns a call with no data of its own, for a rank that has joined. */
        C standIn(Topic topic);

        /** All ranks have spoken on a call of this one. */
        void decided(C call, Poll poll, long nowNanos);

        /** The call has been carried out, and its result is in its output. */
        void completed(C call, long nowNanos);

        void failed(C call, OperationFailedException failure, long nowNanos);

        /** The calls are to run as one transfer, after all batches given before. */
        void run(Batch<C> batch, long nowNanos);

        /** On rank 0: returns how the calls that are ready now are to run. */
        Policy policy();
    }

    /**
     * The settings of negotiation, the same on every rank.
     *
     * @param inlineBytes how much data, over all its copies, one rank may send with a vote
     */
    public record Rules(long cycleNanos, int cacheCapacity, int inlineBytes, int treeWidth, boolean deterministic) {}

    private final Members members;
    private final Rules rules;
    private final Host<C> host;
    private final Tree tree;
    private final Electorate electorate;
    private final Payloads payloads;
    private final Scrutineer scrutineer;
    private final BallotBox<C> ballots;
    private final Agenda<C> agenda;
    private final Bulletin outward;
    private final Bulletin downward;
    private final Map<Integer, TopicCache.Reader> topicsByPeer = new HashMap<>();
    private @Nullable Vote verdictFromAbove;
    private long callsThisRound;
    private @Nullable C join;
    private long joinedNanos;

    public Negotiator(int rank, Members members, Rules rules, Reducers reducers, Host<C> host) {
        this.members = members;
        this.rules = rules;
        this.host = host;
        tree = Tree.of(rank, members.size(), rules.treeWidth);
        electorate = new Electorate(tree);
        payloads = new Payloads(tree, reducers, rules);
        scrutineer = new Scrutineer(tree, payloads);
        ballots = new BallotBox<>(electorate);
        agenda = new Agenda<>(rank == 0);
        outward = new Bulletin(tree.outward(), rules.cacheCapacity);
        downward = new Bulletin(tree.downward(), rules.cacheCapacity);
        for (int neighbour : tree.neighbours()) {
            topicsByPeer.put(neighbour, new TopicCache.Reader(host::intern));
        }
    }

    /** Takes this rank's call. A join's input is one {@code long}, which on rank 0 is set to the last rank to join. */
    public void submit(C call, long nowNanos) {
        if (call.signature().collective() == Collective.JOIN) {
            join = call;
            joinedNanos = nowNanos;
            Electorate.Joiner self = new Electorate.Joiner(tree.rank(), callsThisRound);
            callsThisRound = 0;
            joined(Electorate.SELF, self, nowNanos);
            return;
        }
        callsThisRound++;
        Ballot<C> ballot = ballots.awaiting(call.topic(), Electorate.SELF, nowNanos);
        ballot.call = call;
        payloads.fillIn(ballot.voteOf(Electorate.SELF), call);
        ballot.cast(Electorate.SELF, nowNanos);
        count(ballot, nowNanos);
    }

    public void receive(int peer, WireReader message, long nowNanos) {
        TopicCache.Reader topics = topicsByPeer.get(peer);
        if (topics == null) {
            throw new MalformedMessageException("it is no neighbour in that communicator");
        }
        while (message.hasMore()) {
            switch (scrutineer.from(peer, message.choice(Bulletin.Entry.ALL))) {
                case VOTE -> receiveVote(topics.read(message), electorate.voterOf(peer), message, nowNanos);
                case JOINED ->
                    joined(electorate.voterOf(peer), scrutineer.checked(Electorate.Joiner.read(message)), nowNanos);
                case VERDICT -> receiveVerdict(topics.read(message), message, nowNanos);
                case ALL_JOINED -> receiveAllJoined(scrutineer.checked(Electorate.Joiner.read(message)), nowNanos);
                case ORDER -> {
                    Topic[] batch = new Topic[message.count()];
                    Arrays.setAll(batch, i -> topics.read(message));
                    agenda.ordered(new Batch<>(List.of(batch), Tactic.read(message)));
                }
            }
        }
    }

    private void receiveVote(Topic topic, int voter, WireReader message, long nowNanos) {
        Ballot<C> ballot = ballots.awaiting(topic, voter, nowNanos);
        scrutineer.checked(ballot.voteOf(voter).read(topic, message, payloads, members.size()), electorate.run(voter));
        ballot.cast(voter, nowNanos);
        count(ballot, nowNanos);
    }

    private void receiveVerdict(Topic topic, WireReader message, long nowNanos) {
        if (verdictFromAbove == null) {
            verdictFromAbove = new Vote(topic);
        }
        decide(scrutineer.checkedVerdict(verdictFromAbove.read(topic, message, payloads, members.size())), nowNanos);
    }

    private void receiveAllJoined(Electorate.Joiner last, long nowNanos) {
        MalformedMessageException.require(
                electorate
                        .lastToJoin(ballots.currentRound(), Electorate.SELF, electorate.firstOfCrown)
                        .isPresent(),
                "not all have joined");
        allJoined(last, nowNanos);
    }

    /** Passes on the vote of this rank's run once it is complete, and in the crown decides once all runs' are. */
    private void count(Ballot<C> ballot, long nowNanos) {
        Vote ownRun = ballot.report(payloads);
        if (ownRun != null) {
            outward.add(Bulletin.Entry.VOTE, ownRun);
            if (!tree.inCrown()) {
                payloads.drop(ownRun);
            }
            if (ownRun.inline) {
                // Peers can then reduce while this rank does.
                outward.publish(host);
            }
        }
        Vote verdict = ballot.verdict(payloads);
        if (verdict != null) {
            decide(verdict, nowNanos);
        }
    }

    private void joined(int voter, Electorate.Joiner joiner, long nowNanos) {
        int round = electorate.join(voter, joiner);
        ballots.all().forEach(ballot -> count(ballot, nowNanos));
        if (voter >= electorate.firstOfCrown) {
            electorate
                    .lastToJoin(round, electorate.firstOfCrown, electorate.size())
                    .ifPresent(last -> allJoined(last, nowNanos));
            return;
        }
        electorate.lastToJoin(round, Electorate.SELF, electorate.firstOfCrown).ifPresent(last -> {
            outward.add(Bulletin.Entry.JOINED, last);
            if (tree.inCrown()) {
                joined(electorate.ownRun, last, nowNanos);
            }
        });
    }

    /** The join runs like any other call, and so ends only after the stand-ins that were agreed on before it. */
    private void allJoined(Electorate.Joiner last, long nowNanos) {
        downward.add(Bulletin.Entry.ALL_JOINED, last);
        ballots.endRound();
        C call = requireNonNull(join, "all have joined but this rank");
        join = null;
        call.input(0).setBits(0, last.rank());
        agenda.add(call, nowNanos);
    }

    private void decide(Vote verdict, long nowNanos) {
        downward.add(Bulletin.Entry.VERDICT, verdict);
        Ballot<C> ballot = ballots.close(verdict.topic().name());
        C call = ballot == null ? null : ballot.call;
        if (!tree.inCrown()) {
            scrutineer.checkAnswers(verdict, call, join != null);
        }
        if (ballot != null && call != null) {
            ballot.decided(verdict);
            host.decided(call, ballot, nowNanos);
        }
        OperationFailedException failure = verdict.failure(members);
        if (failure == null && !verdict.inline) {
            C running = call == null ? host.standIn(verdict.topic()) : call;
            running.agreed(verdict.turnout);
            agenda.add(running, nowNanos);
        } else if (call != null) {
            // Tell the others first: once its call has ended, this rank is free to exit.
            publish();
            conclude(call, verdict, failure, nowNanos);
        }
        payloads.drop(verdict);
        if (ballot != null) {
            ballots.recycle(ballot);
        }
    }

    private void conclude(C call, Vote verdict, @Nullable OperationFailedException failure, long nowNanos) {
        if (failure != null) {
            host.failed(call, failure, nowNanos);
            return;
        }
        call.agreed(verdict.turnout);
        if (verdict.payload != null) {
            payloads.deliver(call, verdict.payload);
        }
        host.completed(call, nowNanos);
    }

    /** Tells whether {@link #flush} could have anything to do. */
    public boolean mayFlush() {
        return hasAgreedCalls() || !outward.isEmpty() || !downward.isEmpty();
    }

    /**
     * Starts what is ready to start, and sends what has gathered.
     *
     * @param idle whether no transfer is running; while one is, rank 0 lets ready calls gather into larger batches
     */
    public void flush(long nowNanos, boolean idle) {
        if (idle && nanosUntilNextOrder(nowNanos) <= 0) {
            for (Batch<C> batch : agenda.takeAll(host.policy())) {
                outward.addOrder(batch);
                start(batch, nowNanos);
            }
        }
        for (Batch<C> batch = agenda.takeOrdered(); batch != null; batch = agenda.takeOrdered()) {
            Scrutineer.checkBatch(batch.calls());
            start(batch, nowNanos);
        }
        publish();
    }

    private void start(Batch<C> batch, long nowNanos) {
        downward.addOrder(batch);
        host.run(batch, nowNanos);
    }

    private void publish() {
        outward.publish(host);
        downward.publish(host);
    }

    /** Returns how long the calls that are ready will wait for company, or {@code Long.MAX_VALUE} if there are none. */
    public long nanosUntilNextOrder(long nowNanos) {
        return agenda.nanosUntilDue(rules.cycleNanos, nowNanos);
    }

    /** Returns the rank whose orders {@link #flush} carries out. */
    public int orderer() {
        return tree.orderer();
    }

    public boolean hasAgreedCalls() {
        return !agenda.isEmpty();
    }

    /** Returns the operations that lack votes. */
    public List<Wait> waits() {
        return waits(dueNanos -> true);
    }

    /** Returns a pending join, and those other operations that lack votes and began to wait at a time of interest. */
    public List<Wait> waits(LongPredicate ofInterest) {
        List<Wait> waits = ballots.all().stream()
                .filter(ballot -> ofInterest.test(ballot.dueNanos()))
                .map(Ballot::asWait)
                .sorted((one, other) -> Long.signum(one.sinceNanos() - other.sinceNanos()))
                .collect(Collectors.toCollection(ArrayList::new));
        if (join != null) {
            waits.add(new Wait(
                    join.name(),
                    true,
                    joinedNanos,
                    electorate.runs(voter -> electorate.roundOf(voter) == ballots.currentRound())));
        }
        return waits;
    }

    /** Returns the name of a call of this rank that can no longer end because a neighbour has left, if there is one. */
    public Optional<String> strandedBy(int peer) {
        return waits().stream()
                .filter(Wait::calledHere)
                .filter(wait -> peer == tree.parent() || wait.missing().stream().anyMatch(run -> run.speaker() == peer))
                .map(Wait::name)
                .findFirst()
                .or(() -> peer == tree.orderer() ? agenda.anyUnordered() : Optional.empty());
    }
}
