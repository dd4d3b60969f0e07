package io.github.horovod4j.cli.timeline;

import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** What the events of a timeline add up to. */
public final class Totals {
    /** The calls of one name. */
    static final class Track {
        String name = "";
        long calls;
        long waitingMicros;
        long movingMicros;

        private int depth;
        private boolean negotiating;
        private long beganMicros;
        private String lastReady = "";
    }

    /** How often one rank was the last to be ready, and by how much in all. */
    static final class Lateness {
        long calls;
        long micros;
    }

    final Map<Long, Track> tracks = new TreeMap<>();
    final Map<String, Lateness> latenessByRank = new TreeMap<>();
    final Coverage moving = new Coverage();
    final Coverage pending = new Coverage();
    final LongSummaryStatistics times = new LongSummaryStatistics();
    long eventCount;
    long failedCalls;
    long droppedCalls;

    @Nullable
    String unreadableFrom;

    Totals() {}

    void add(Event event) {
        eventCount++;
        Track track = tracks.computeIfAbsent(Objects.requireNonNullElse(event.pid(), 0L), id -> new Track());
        String name = Objects.requireNonNullElse(event.name(), "");
        switch (Objects.requireNonNullElse(event.ph(), "")) {
            case "M" -> event.argument("name").ifPresent(title -> track.name = title);
            case "B" -> begin(track, name, event.micros());
            case "X" -> track.lastReady = name;
            case "E" -> end(track, event);
            default ->
                droppedCalls += event.argument("calls").map(Long::parseLong).orElse(0L);
        }
    }

    private static void begin(Track track, String name, long micros) {
        if (track.depth++ == 0) {
            track.negotiating = name.startsWith("NEGOTIATE_");
            track.beganMicros = micros;
            track.lastReady = "";
        }
    }

    private void end(Track track, Event event) {
        if (track.depth == 0 || --track.depth > 0) {
            return;
        }
        long micros = event.micros() - track.beganMicros;
        times.accept(track.beganMicros);
        times.accept(event.micros());
        pending.add(track.beganMicros, event.micros());
        if (!track.negotiating) {
            track.calls++;
            track.movingMicros += micros;
            moving.add(track.beganMicros, event.micros());
            failedCalls += event.argument("error").isPresent() ? 1 : 0;
            return;
        }
        track.waitingMicros += micros;
        String lastRank = event.argument("last_rank").orElse(track.lastReady);
        if (micros > 0 && !lastRank.isEmpty()) {
            Lateness lateness = latenessByRank.computeIfAbsent(lastRank, rank -> new Lateness());
            lateness.calls++;
            lateness.micros += micros;
        }
    }
}
