package io.github.horovod4j.internal.negotiation;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * The open ballots. A quick rank can vote on a name again before a slow one has heard all the votes of the last time,
 * so each name has a queue, and a voter's n-th vote goes to its n-th ballot.
 */
final class BallotBox<C extends Call> {
    private final int voters;
    private final Map<String, Ballot<C>> oldestByName = new LinkedHashMap<>();

    BallotBox(int voters) {
        this.voters = voters;
    }

    /** Returns the ballot that the voter's next vote on {@code name} belongs to, opening it if need be. */
    Ballot<C> awaiting(String name, int voter, long nowNanos) {
        Ballot<C> ballot = oldestByName.get(name);
        if (ballot == null) {
            ballot = new Ballot<>(name, voters, nowNanos);
            oldestByName.put(name, ballot);
        }
        while (ballot.has(voter)) {
            if (ballot.next == null) {
                ballot.next = new Ballot<>(name, voters, nowNanos);
            }
            ballot = ballot.next;
        }
        return ballot;
    }

    /** Removes the oldest ballot of a name, which is always the first to be decided. */
    Ballot<C> close(String name) {
        Ballot<C> oldest = requireNonNull(oldestByName.remove(name), "a verdict on nothing");
        if (oldest.next != null) {
            oldestByName.put(name, oldest.next);
        }
        return oldest;
    }

    List<Ballot<C>> all() {
        List<Ballot<C>> all = new ArrayList<>();
        for (Ballot<C> oldest : oldestByName.values()) {
            for (Ballot<C> ballot = oldest; ballot != null; ballot = ballot.next) {
                all.add(ballot);
            }
        }
        return all;
    }
}
