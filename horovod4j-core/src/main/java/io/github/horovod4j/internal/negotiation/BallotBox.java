package io.github.horovod4j.internal.negotiation;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The open ballots. A quick rank can vote on a name again before a slow one has heard all the votes of the last time,
 * so each name has a queue, and a voter's n-th vote in a round goes to its n-th ballot.
 */
final class BallotBox<C extends Call> {
    private static final int MAX_SPARE_BALLOTS = 16_384;

    private final Electorate electorate;
    private final Deque<Ballot<C>> spare = new ArrayDeque<>();

    /** For the current round and any that a voter has gone on to: the oldest ballot of each name. */
    private final List<Map<String, Ballot<C>>> rounds = new ArrayList<>();

    private int currentRound;

    BallotBox(Electorate electorate) {
        this.electorate = electorate;
    }

    int currentRound() {
        return currentRound;
    }

    /** Returns the ballot that the voter's next vote on the topic's name belongs to, opening it if need be. */
    Ballot<C> awaiting(Topic topic, int voter, long nowNanos) {
        int round = electorate.roundOf(voter);
        Map<String, Ballot<C>> oldestByName = round(round);
        Ballot<C> ballot = oldestByName.get(topic.name());
        if (ballot == null) {
            ballot = open(topic, round, nowNanos);
            oldestByName.put(topic.name(), ballot);
        }
        return ballot.hasVoteOf(voter) ? later(ballot, topic, voter, nowNanos) : ballot;
    }

    private Ballot<C> open(Topic topic, int round, long nowNanos) {
        return (spare.isEmpty() ? new Ballot<C>(electorate, topic) : spare.pop()).open(round, nowNanos);
    }

    private Ballot<C> later(Ballot<C> oldest, Topic topic, int voter, long nowNanos) {
        if (oldest.bookmarks == null) {
            oldest.bookmarks = new HashMap<>();
        }
        Ballot<C> ballot = oldest.bookmarks.getOrDefault(voter, oldest);
        while (ballot.hasVoteOf(voter)) {
            if (ballot.next == null) {
                ballot.next = open(topic, electorate.roundOf(voter), nowNanos);
            }
            ballot = ballot.next;
        }
        oldest.bookmarks.put(voter, ballot);
        return ballot;
    }

    /** Removes the oldest ballot of a name, which is always the first to be decided. */
    @Nullable
    Ballot<C> close(String name) {
        Map<String, Ballot<C>> oldestByName = round(currentRound);
        Ballot<C> oldest = oldestByName.remove(name);
        if (oldest != null && oldest.next != null) {
            // A bookmark must not outlive its ballot, which is about to be used for something else.
            if (oldest.bookmarks != null) {
                oldest.bookmarks.values().removeIf(oldest.next::equals);
            }
            oldest.next.bookmarks = oldest.bookmarks;
            oldestByName.put(name, oldest.next);
        }
        return oldest;
    }

    void recycle(Ballot<C> closed) {
        closed.clear();
        if (spare.size() < MAX_SPARE_BALLOTS) {
            spare.push(closed);
        }
    }

    /** Goes on to the next round, once every rank has joined. */
    void endRound() {
        round(currentRound);
        rounds.remove(0);
        electorate.forget(currentRound++);
    }

    /** Returns the open ballots. Those of one name are in order. */
    List<Ballot<C>> all() {
        List<Ballot<C>> all = new ArrayList<>();
        for (Map<String, Ballot<C>> oldestByName : rounds) {
            for (Ballot<C> oldest : oldestByName.values()) {
                for (Ballot<C> ballot = oldest; ballot != null; ballot = ballot.next) {
                    all.add(ballot);
                }
            }
        }

        return all;
    }

    private Map<String, Ballot<C>> round(int round) {
        while (rounds.size() <= round - currentRound) {
            rounds.add(new HashMap<>());
        }
        return rounds.get(round - currentRound);
    }
}
