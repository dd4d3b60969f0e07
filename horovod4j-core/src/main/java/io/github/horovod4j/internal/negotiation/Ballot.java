package io.github.horovod4j.internal.negotiation;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.internal.memory.Packet;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The votes on one operation, as they reach this rank. A voter that has joined abstains. */
final class Ballot<C extends Call> {
    final String name;
    final long openedNanos;
    private final Electorate electorate;
    private final int round;

    /** By the electorate's index. */
    private final @Nullable Vote[] votes;

    /** This rank's own call, once it has been made. */
    @Nullable
    C call;

    /** Whether the votes of this rank's run have been passed on. */
    boolean reported;

    /** The ballot of the next call with this name, if any rank has got that far. */
    @Nullable
    Ballot<C> next;

    /**
     * On the oldest ballot of a queue: by voter, a later one that it has reached, so that nobody walks from the start.
     */
    @Nullable
    Map<Integer, Ballot<C>> bookmarks;

    Ballot(String name, Electorate electorate, int round, long openedNanos) {
        this.name = name;
        this.electorate = electorate;
        this.round = round;
        this.openedNanos = openedNanos;
        votes = new Vote[electorate.size()];
    }

    boolean hasVoteOf(int voter) {
        return votes[voter] != null;
    }

    boolean awaits(int voter) {
        return votes[voter] == null && electorate.roundOf(voter) <= round;
    }

    void put(int voter, Vote vote) {
        votes[voter] = vote;
    }

    /** Tells whether some of these voters have voted, and none is awaited. */
    boolean isComplete(int fromVoter, int toVoter) {
        boolean any = false;
        for (int voter = fromVoter; voter < toVoter; voter++) {
            if (awaits(voter)) {
                return false;
            }
            any |= hasVoteOf(voter);
        }
        return any;
    }

    /** Merges the votes of adjoining runs into one. Always in rank order, so that the bits do not depend on timing. */
    Vote merge(int fromVoter, int toVoter, Payloads payloads) {
        Vote first = null;
        Turnout turnout = Turnout.FULL;
        boolean agreed = true;
        boolean inline = true;
        for (int voter = fromVoter; voter < toVoter; voter++) {
            Vote vote = votes[voter];
            if (vote == null) {
                turnout = turnout.and(new Turnout(electorate.run(voter).ranks(), List.of()));
            } else {
                first = first == null ? vote : first;
                turnout = turnout.and(vote.turnout());
                agreed &= vote.dissent() == null && vote.signature().equals(first.signature());
                inline &= vote.inline();
            }
        }
        Topic topic = requireNonNull(first).topic();
        if (toVoter - fromVoter == 1) {
            return first;
        }
        Packet payload = null;
        Dissent dissent = agreed ? null : new Dissent();
        for (int voter = fromVoter; voter < toVoter; voter++) {
            Vote vote = votes[voter];
            if (vote != null && agreed && inline) {
                payload = payloads.merge(topic.signature(), payload, vote.payload());
            } else if (vote != null) {
                payloads.recycle(vote.payload());
                if (dissent != null) {
                    dissent.addAll(vote.stances(electorate.run(voter)));
                }
            }
        }
        return new Vote(topic, turnout, dissent, agreed && inline, payload);
    }
}
