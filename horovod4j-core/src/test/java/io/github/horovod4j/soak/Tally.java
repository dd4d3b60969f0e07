package io.github.horovod4j.soak;

import io.github.horovod4j.testing.BusyRank.Outcome;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** How long the slowest rank took to name a cause, over many rounds. */
final class Tally {
    private final String title;
    private final Duration limit;
    private final List<Long> slowestNanos = new ArrayList<>();
    private int goodRounds;

    Tally(String title, Duration limit) {
        this.title = title;
        this.limit = limit;
    }

    void add(long causeNanos, List<Outcome> outcomes, boolean rightlyNamed) {
        long nanos = outcomes.stream()
                .mapToLong(outcome -> outcome.thrownNanos() - causeNanos)
                .max()
                .orElseThrow();
        slowestNanos.add(nanos);
        boolean afterTheCause = outcomes.stream().allMatch(outcome -> outcome.thrownNanos() - causeNanos > 0);
        if (rightlyNamed && afterTheCause && nanos <= limit.toNanos()) {
            goodRounds++;
        } else {
            Soak.print("%s, round %d, after %.3f s: %s", title, slowestNanos.size(), nanos / 1e9, outcomes);
        }
    }

    /** Prints the figures, and tells whether every round was good. */
    boolean report() {
        Collections.sort(slowestNanos);
        int rounds = slowestNanos.size();
        Soak.print(
                "%s: named within %d s in %d of %d. The slowest rank took %.3f s in the median, %.3f s at most.",
                title,
                limit.toSeconds(),
                goodRounds,
                rounds,
                slowestNanos.get(rounds / 2) / 1e9,
                slowestNanos.get(rounds - 1) / 1e9);
        return goodRounds == rounds;
    }
}
