package io.github.horovod4j.cli.timeline;

import java.util.Comparator;
import java.util.Locale;

/** Says in a few lines where the time went. */
public final class TimelineReport {
    private final Totals totals;
    private final int maxRows;
    private final StringBuilder text = new StringBuilder();

    public TimelineReport(Totals totals, int maxRows) {
        this.totals = totals;
        this.maxRows = maxRows;
        long calls =
                totals.tracks.values().stream().mapToLong(track -> track.calls).sum();
        if (calls == 0) {
            line("The timeline holds no call.");
        } else {
            addShares(calls);
            addRanks();
            addTensors();
        }
        addCaveats();
    }

    public String text() {
        return text.toString();
    }

    private void addShares(long calls) {
        long spanMicros = Math.max(1, totals.times.getMax() - totals.times.getMin());
        long movingMicros = totals.moving.totalMicros();
        long pendingMicros = totals.pending.totalMicros();
        line(
                "%,d calls in %s%s",
                calls, time(spanMicros), totals.failedCalls == 0 ? "" : ", of which " + totals.failedCalls + " failed");
        addShare("moving data", movingMicros, spanMicros);
        addShare("waiting for a rank", pendingMicros - movingMicros, spanMicros);
        addShare("between calls", spanMicros - pendingMicros, spanMicros);
    }

    private void addShare(String activity, long micros, long spanMicros) {
        line("  %-20s %10s %4.0f%%", activity, time(micros), 100.0 * micros / spanMicros);
    }

    private void addRanks() {
        line("%n%10s %10s %10s  %s", "calls", "late by", "each", "last to be ready");
        totals.latenessByRank.entrySet().stream()
                .sorted(Comparator.comparingLong(entry -> -entry.getValue().micros))
                .limit(maxRows)
                .forEach(entry -> {
                    Totals.Lateness late = entry.getValue();
                    line(
                            "%,10d %10s %10s  rank %s",
                            late.calls, time(late.micros), time(late.micros / late.calls), printable(entry.getKey()));
                });
    }

    private void addTensors() {
        line("%n%10s %10s %10s  %s", "calls", "waiting", "moving", "tensor");
        totals.tracks.values().stream()
                .filter(track -> track.calls > 0)
                .sorted(Comparator.comparingLong(track -> -track.waitingMicros - track.movingMicros))
                .limit(maxRows)
                .forEach(track -> line(
                        "%,10d %10s %10s  %s",
                        track.calls, time(track.waitingMicros), time(track.movingMicros), printable(track.name)));
    }

    private void addCaveats() {
        if (totals.droppedCalls > 0) {
            line(
                    "%n%,d more calls came faster than they could be written. They count as time between calls.",
                    totals.droppedCalls);
        }
        if (totals.damaged) {
            line("%nThe file ends early or is damaged after event %,d. This is what comes before.", totals.eventCount);
        }
    }

    private static String time(long micros) {
        if (micros < 1000) {
            return micros + " us";
        }
        return micros < 1_000_000
                ? String.format(Locale.ROOT, "%.1f ms", micros / 1e3)
                : String.format(Locale.ROOT, "%.2f s", micros / 1e6);
    }

    /** A name must not move the terminal's cursor. */
    private static String printable(String name) {
        return name.replaceAll("\\p{Cc}", "?");
    }

    @SuppressWarnings("AnnotateFormatMethod")
    private void line(String format, Object... values) {
        text.append(String.format(Locale.ROOT, format, values)).append(System.lineSeparator());
    }
}
