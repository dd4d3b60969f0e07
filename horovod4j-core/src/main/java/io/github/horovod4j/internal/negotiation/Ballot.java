package io.github.horovod4j.internal.negotiation;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The votes on one operation, as they reach this rank. A voter that has joined abstains. Ballots are used again. */
final class Ballot<C extends Call> implements Poll {
    private final Electorate electorate;

    /** By the electorate's index. Only those in {@link #cast} count. */
    private final Vote[] votes;

    /** One bit for each voter that has voted. */
    private long cast;

    /** Once this rank's run has reported: the voter whose vote has become that of the whole run. Else -1. */
    private int reporter;

    private int round;
    private long openedNanos;
    private int lastRank;

    /** This rank's own call, once it has been made. */
    @Nullable
    C call;

    /** The ballot of the next call with this name, if any rank has got that far. */
    @Nullable
    Ballot<C> next;

    /** On the oldest ballot of a queue: by voter, a later one that it has reached, to save a walk from the start. */
    @Nullable
    Map<Integer, Ballot<C>> bookmarks;

    Ballot(Electorate electorate, Topic anyTopic) {
        this.electorate = electorate;
        votes = new Vote[electorate.size()];
        Arrays.setAll(votes, voter -> new Vote(anyTopic));
    }

    Ballot<C> open(int newRound, long nowNanos) {
        round = newRound;
        openedNanos = nowNanos;
        cast = 0;
        reporter = -1;
        return this;
    }

    /** Lets go of all that a ballot which is not in use must not keep alive. */
    void clear() {
        call = null;
        next = null;
        bookmarks = null;
    }

    boolean hasVoteOf(int voter) {
        return (cast & 1L << voter) != 0;
    }

    boolean awaits(int voter) {
        return !hasVoteOf(voter) && electorate.roundOf(voter) <= round;
    }

    /** Returns a voter's vote, to be filled in before it is {@linkplain #cast cast}. */
    Vote voteOf(int voter) {
        return votes[voter == electorate.ownRun ? reporter : voter];
    }

    void cast(int voter, long nowNanos) {
        cast |= 1L << voter;
        votes[voter].arrivedNanos = nowNanos;
        lastRank = votes[voter].lastRank;
    }

    /** Returns the vote of this rank's run at the one moment when that becomes complete, and else null. */
    @Nullable
    Vote report(Payloads payloads) {
        if (reporter >= 0 || !isComplete(Electorate.SELF, electorate.firstOfCrown)) {
            return null;
        }
        reporter = Long.numberOfTrailingZeros(cast);
        Vote ownRun = merge(Electorate.SELF, electorate.firstOfCrown, payloads);
        if (electorate.ownRun >= 0) {
            cast |= 1L << electorate.ownRun;
        }
        return ownRun;
    }

    /** In the crown, returns the vote of all ranks once that is complete, and else null. */
    @Nullable
    Vote verdict(Payloads payloads) {
        return isComplete(electorate.firstOfCrown, electorate.size())
                ? merge(electorate.firstOfCrown, electorate.size(), payloads)
                : null;
    }

    /** Takes note of the verdict, which may have been reached further up. */
    void decided(Vote verdict) {
        lastRank = verdict.lastRank;
    }

    /** Tells whether some of these voters have voted, and none is awaited. */
    private boolean isComplete(int fromVoter, int toVoter) {
        long voters = (1L << toVoter) - (1L << fromVoter);
        return (cast & voters) != 0 && (electorate.working(round) & voters & ~cast) == 0;
    }

    /** Merges the votes of adjoining runs into the first. In rank order, so that the bits do not depend on timing. */
    private Vote merge(int fromVoter, int toVoter, Payloads payloads) {
        int firstVoter = fromVoter + Long.numberOfTrailingZeros(cast >>> fromVoter);
        Vote merged = voteOf(firstVoter);
        Dissent dissent = isUnanimous(firstVoter, toVoter) ? null : stances(firstVoter, toVoter);
        merged.dissent = dissent;
        merged.lastRank = lastRank;
        for (int voter = firstVoter; voter < toVoter; voter++) {
            merged.inline &= dissent == null && (!hasVoteOf(voter) || voteOf(voter).inline);
        }
        if (!merged.inline) {
            payloads.drop(merged);
        }
        for (int voter = fromVoter; voter < toVoter; voter++) {
            if (!hasVoteOf(voter)) {
                merged.turnout =
                        merged.turnout.and(new Turnout(electorate.run(voter).ranks(), List.of()));
            } else if (voter != firstVoter) {
                absorb(merged, voteOf(voter), payloads);
            }
        }
        return merged;
    }

    private static void absorb(Vote merged, Vote higher, Payloads payloads) {
        if (!higher.turnout.isFull()) {
            merged.turnout = merged.turnout.and(higher.turnout);
        }
        merged.patienceNanos = Math.max(merged.patienceNanos, higher.patienceNanos);
        if (merged.inline) {
            payloads.merge(merged, higher);
        }
        payloads.drop(higher);
    }

    private boolean isUnanimous(int firstVoter, int toVoter) {
        Topic topic = voteOf(firstVoter).topic();
        for (int voter = firstVoter; voter < toVoter; voter++) {
            if (hasVoteOf(voter)
                    && (voteOf(voter).dissent != null || !voteOf(voter).topic().equals(topic))) {
                return false;
            }
        }
        return true;
    }

    private Dissent stances(int fromVoter, int toVoter) {
        Dissent dissent = new Dissent();
        voters(fromVoter, toVoter).forEach(voter -> dissent.addAll(voteOf(voter).stances(electorate.run(voter))));
        return dissent;
    }

    private IntStream voters(int fromVoter, int toVoter) {
        return IntStream.range(fromVoter, toVoter).filter(this::hasVoteOf);
    }

    /** Returns when waiting starts to count as a stall, which is once the most patient voter's time is up. */
    long dueNanos() {
        long patienceNanos = 0;
        for (int voter = 0; voter < votes.length; voter++) {
            patienceNanos = hasVoteOf(voter) ? Math.max(patienceNanos, voteOf(voter).patienceNanos) : patienceNanos;
        }
        return openedNanos + patienceNanos;
    }

    Wait asWait() {
        String name = voteOf(Long.numberOfTrailingZeros(cast)).topic().name();
        return new Wait(name, call != null, dueNanos(), electorate.runs(this::awaits));
    }

    @Override
    public long openedNanos() {
        return openedNanos;
    }

    @Override
    public int lastRank() {
        return lastRank;
    }

    @Override
    public List<Arrival> arrivals() {
        return voters(0, votes.length)
                .filter(voter -> voter != electorate.ownRun)
                .mapToObj(voter -> new Arrival(electorate.run(voter).speaker(), votes[voter].arrivedNanos))
                .toList();
    }
}
