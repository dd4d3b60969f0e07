package io.github.horovod4j.internal.negotiation;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.internal.memory.Packet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The votes on one operation, as they reach this rank. */
final class Ballot<C extends Call> {
    final String name;
    final long openedNanos;

    /** By index in {@link Tree#voters}. */
    private final @Nullable Vote[] votes;

    /** This rank's own call, once it has been made. */
    @Nullable
    C call;

    /** The ballot of the next call with this name, if any rank has got that far. */
    @Nullable
    Ballot<C> next;

    Ballot(String name, int voters, long openedNanos) {
        this.name = name;
        this.openedNanos = openedNanos;
        votes = new Vote[voters];
    }

    boolean has(int voter) {
        return votes[voter] != null;
    }

    void put(int voter, Vote vote) {
        votes[voter] = vote;
    }

    boolean hasAll(int fromVoter, int toVoter) {
        for (int voter = fromVoter; voter < toVoter; voter++) {
            if (!has(voter)) {
                return false;
            }
        }
        return true;
    }

    /** Merges the votes of adjoining runs into one. Always in rank order, so that the bits do not depend on timing. */
    Vote merge(int fromVoter, int toVoter, List<Tree.Run> voters, Payloads payloads) {
        Vote first = vote(fromVoter);
        if (toVoter - fromVoter == 1) {
            return first;
        }
        boolean agreed = true;
        boolean inline = true;
        for (int voter = fromVoter; voter < toVoter; voter++) {
            agreed &= vote(voter).dissent() == null && vote(voter).signature().equals(first.signature());
            inline &= vote(voter).inline();
        }
        Packet payload = null;
        Dissent dissent = agreed ? null : new Dissent();
        for (int voter = fromVoter; voter < toVoter; voter++) {
            if (agreed && inline) {
                payload = payloads.merge(first.signature(), payload, vote(voter).payload());
            } else {
                payloads.recycle(vote(voter).payload());
            }
            if (dissent != null) {
                dissent.addAll(vote(voter).stances(voters.get(voter)));
            }
        }
        return new Vote(first.topic(), dissent, agreed && inline, payload);
    }

    private Vote vote(int voter) {
        return requireNonNull(votes[voter]);
    }
}
