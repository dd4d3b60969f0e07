package io.github.horovod4j.internal.negotiation;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.kernel.Reducers;
import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.wire.WireReader;
import io.github.horovod4j.internal.wire.WireWriter;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * One rank's part in agreeing on a communicator's operations.
 *
 * <p>A call is a vote. Votes merge up the {@link Tree}; the crown exchanges them, and the merged vote of all ranks
 * comes down as the verdict. A mismatch or a small operation ends there. Everything else joins the {@link Agenda}, and
 * runs when rank 0's order arrives, so that all ranks use their pipes in the same sequence.
 */
public final class Negotiator<C extends Call> {
    /** What a negotiator acts through. Peers are numbered within the communicator. */
    public interface Host<C> {
        /** Sends a message reliably and in order. The writer is reused afterwards. */
        void send(int peer, WireWriter message);

        /** The call has been carried out, and its result is in its tensor. */
        void completed(C call);

        void failed(C call, OperationFailedException failure);

        /** The calls are to run as one transfer, after all batches given before. */
        void run(List<C> batch);
    }

    /**
     * The settings of negotiation, the same on every rank.
     *
     * @param inlineBytes how much data, over all its copies, one rank may send with a vote
     */
    public record Rules(
            long fusionThresholdBytes, long cycleNanos, int cacheCapacity, int inlineBytes, int treeWidth) {}

    private static final int SELF = 0;

    private final Members members;
    private final Rules rules;
    private final Host<C> host;
    private final Tree tree;
    private final List<Tree.Run> voters;
    private final int firstCrownVoter;
    private final Payloads payloads;
    private final BallotBox<C> ballots;
    private final Agenda<C> agenda = new Agenda<>();
    private final Bulletin outward;
    private final Bulletin downward;
    private final Map<Integer, TopicCache.Reader> topicsByPeer = new HashMap<>();

    public Negotiator(int rank, Members members, Rules rules, Reducers reducers, Host<C> host) {
        this.members = members;
        this.rules = rules;
        this.host = host;
        tree = Tree.of(rank, members.size(), rules.treeWidth);
        voters = tree.voters();
        firstCrownVoter = 1 + tree.children().size();
        int copies = Math.max(1, Math.min(members.size(), rules.treeWidth) - 1);
        payloads = new Payloads(tree, reducers, rules.inlineBytes / copies);
        ballots = new BallotBox<>(voters.size());
        outward = new Bulletin(tree.outward(), rules.cacheCapacity);
        downward = new Bulletin(tree.downward(), rules.cacheCapacity);
        for (int neighbour : tree.neighbours()) {
            topicsByPeer.put(neighbour, new TopicCache.Reader());
        }
    }

    public int[] neighbours() {
        return tree.neighbours();
    }

    public void submit(C call, long nowNanos) {
        Ballot<C> ballot = ballots.awaiting(call.name(), SELF, nowNanos);
        ballot.call = call;
        count(ballot, SELF, payloads.voteFor(call), nowNanos);
    }

    public void receive(int peer, WireReader message, long nowNanos) {
        TopicCache.Reader topics = requireNonNull(topicsByPeer.get(peer), "a message from no neighbour");
        while (message.hasMore()) {
            switch (message.choice(Bulletin.Entry.ALL)) {
                case VOTE -> {
                    Vote vote = Vote.read(message, topics, payloads);
                    int voter = voterOf(peer);
                    count(ballots.awaiting(vote.topic().name(), voter, nowNanos), voter, vote, nowNanos);
                }
                case VERDICT -> decide(Vote.read(message, topics, payloads), nowNanos);
                case ORDER -> {
                    Topic[] batch = new Topic[message.count()];
                    Arrays.setAll(batch, i -> topics.read(message));
                    agenda.ordered(List.of(batch));
                }
            }
        }
    }

    private int voterOf(int speaker) {
        int voter = SELF + 1;
        while (voters.get(voter).speaker() != speaker) {
            voter++;
        }
        return voter;
    }

    private void count(Ballot<C> ballot, int voter, Vote vote, long nowNanos) {
        ballot.put(voter, vote);
        if (voter >= firstCrownVoter) {
            if (ballot.hasAll(firstCrownVoter, voters.size())) {
                decide(ballot.merge(firstCrownVoter, voters.size(), voters, payloads), nowNanos);
            }
        } else if (ballot.hasAll(SELF, firstCrownVoter)) {
            Vote ownRun = ballot.merge(SELF, firstCrownVoter, voters, payloads);
            outward.add(Bulletin.Entry.VOTE, ownRun);
            if (!tree.inCrown()) {
                payloads.recycle(ownRun.payload());
                return;
            }
            if (ownRun.payload() != null) {
                // Peers can then reduce while this rank does.
                outward.publish(host);
            }
            count(ballot, voterOf(tree.rank()), ownRun, nowNanos);
        }
    }

    private void decide(Vote verdict, long nowNanos) {
        downward.add(Bulletin.Entry.VERDICT, verdict);
        C call = requireNonNull(ballots.close(verdict.topic().name()).call, "a verdict without this rank's vote");
        Packet payload = verdict.payload();
        if (!verdict.isUnanimous()) {
            publish();
            host.failed(call, verdict.stances(new Tree.Run(0, tree.size())).explain(call.name(), members));
        } else if (verdict.inline()) {
            // Tell the others first: once its call has ended, this rank is free to exit.
            publish();
            if (payload != null) {
                payloads.deliver(call, payload);
            }
            host.completed(call);
        } else {
            agenda.add(call, nowNanos);
        }
        payloads.recycle(payload);
    }

    /**
     * Starts what is ready to start, and sends what has gathered.
     *
     * @param idle whether no transfer is running; while one is, rank 0 lets ready calls gather into larger batches
     */
    public void flush(long nowNanos, boolean idle) {
        if (idle && nanosUntilNextOrder(nowNanos) <= 0) {
            for (List<C> batch : agenda.takeAll(rules.fusionThresholdBytes)) {
                outward.addOrder(batch);
                start(batch);
            }
        }
        for (List<C> batch = agenda.takeOrdered(); batch != null; batch = agenda.takeOrdered()) {
            start(batch);
        }
        publish();
    }

    private void start(List<C> batch) {
        downward.addOrder(batch);
        host.run(batch);
    }

    private void publish() {
        outward.publish(host);
        downward.publish(host);
    }

    /** Returns how long the calls that are ready will wait for company, or {@code Long.MAX_VALUE} if there are none. */
    public long nanosUntilNextOrder(long nowNanos) {
        return tree.rank() != 0 || agenda.isEmpty()
                ? Long.MAX_VALUE
                : agenda.firstAgreedNanos() + rules.cycleNanos - nowNanos;
    }

    /** Returns the operations that lack votes. */
    public List<Wait> waits() {
        return ballots.all().stream()
                .map(ballot -> new Wait(ballot.name, ballot.openedNanos, missing(ballot)))
                .toList();
    }

    private List<Tree.Run> missing(Ballot<C> ballot) {
        int ownRun = tree.inCrown() ? voterOf(tree.rank()) : -1;
        return IntStream.range(0, voters.size())
                .filter(voter -> voter != ownRun && !ballot.has(voter))
                .mapToObj(voters::get)
                .toList();
    }

    /** Returns the name of an operation that can no longer happen because a neighbour has left, if there is one. */
    public Optional<String> strandedBy(int peer) {
        boolean relaysVerdicts = peer == tree.parent();
        return ballots.all().stream()
                .filter(ballot -> ballot.call != null)
                .filter(ballot -> relaysVerdicts || missing(ballot).stream().anyMatch(run -> run.speaker() == peer))
                .map(ballot -> ballot.name)
                .findFirst();
    }
}
