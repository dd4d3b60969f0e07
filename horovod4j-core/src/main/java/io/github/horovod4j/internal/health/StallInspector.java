package io.github.horovod4j.internal.health;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.controller.Wait;
import io.github.horovod4j.internal.log.Log;
import io.github.horovod4j.internal.op.Ranks;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.text.Words;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;

/** Warns of operations that have waited too long for some ranks, and in the end fails the job for them. */
public final class StallInspector {
    private static final int MAX_LISTED = 6;

    private final Ranks ranks;
    private final boolean warns;
    private final boolean enabled;
    private final long warnNanos;
    private final long shutdownNanos;
    private OptionalLong warnedNanos = OptionalLong.empty();

    public StallInspector(Ranks ranks, boolean warns, Settings settings) {
        this.ranks = ranks;
        this.warns = warns;
        enabled = !settings.get(SettingTable.STALL_CHECK_DISABLE);
        warnNanos = settings.get(SettingTable.STALL_CHECK_TIME).toNanos();
        shutdownNanos = settings.get(SettingTable.STALL_SHUTDOWN_TIME).toNanos();
    }

    /** Tells whether a wait of this length could matter. */
    public boolean minds(long waitedNanos) {
        return enabled && (waitedNanos >= warnNanos || (shutdownNanos > 0 && waitedNanos >= shutdownNanos));
    }

    public void check(List<Wait> waits, long nowNanos) {
        if (!enabled || waits.isEmpty()) {
            return;
        }
        List<Wait> overdue = waits.stream()
                .filter(wait -> !wait.missing().isEmpty()
                        && nowNanos - wait.sinceNanos() >= shutdownNanos + deferenceNanos(wait))
                .toList();
        if (shutdownNanos > 0 && !overdue.isEmpty()) {
            int culprit = ranks.jobRank(overdue.get(0).narrowest().root());
            throw new JobFailedException(
                    culprit,
                    describe(overdue, shutdownNanos)
                            + " If so long a wait is meant, give the call CallOption.expectWait, or raise "
                            + SettingTable.STALL_SHUTDOWN_TIME.name() + ".",
                    null);
        }

        List<Wait> late = warns ? olderThan(warnNanos, waits, nowNanos) : List.of();
        if (!late.isEmpty() && (warnedNanos.isEmpty() || nowNanos - warnedNanos.getAsLong() >= warnNanos)) {
            warnedNanos = OptionalLong.of(nowNanos);
            Log.warn(describe(late, warnNanos));
        }
    }

    /** A rank that knows only which subtree is late lets those further down, who know the very rank, speak first. */
    private static long deferenceNanos(Wait wait) {
        int halvings =
                Integer.SIZE - Integer.numberOfLeadingZeros(wait.narrowest().size() - 1);
        return TimeUnit.SECONDS.toNanos(halvings);
    }

    private static List<Wait> olderThan(long nanos, List<Wait> waits, long nowNanos) {
        return waits.stream()
                .filter(wait -> !wait.missing().isEmpty() && nowNanos - wait.sinceNanos() >= nanos)
                .toList();
    }

    private String describe(List<Wait> waits, long nanos) {
        String more = waits.size() > MAX_LISTED ? "; and " + (waits.size() - MAX_LISTED) + " more" : "";
        return waits.stream()
                .limit(MAX_LISTED)
                .map(wait -> Words.operation(wait.name()) + " waits for " + wait.describeMissing(ranks))
                .collect(Collectors.joining(
                        "; ",
                        "Stalled for " + Words.seconds(nanos) + ": ",
                        more + ". Every rank must make the same calls, with the same names."));
    }
}
