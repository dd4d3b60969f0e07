package io.github.horovod4j.cli.timeline;

import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import java.util.LongSummaryStatistics;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.LongStream;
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
    boolean damaged;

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
            default -> {
                if (name.equals("DROPPED")) {
                    droppedCalls += event.argument("calls").map(Long::parseLong).orElse(0L);
                }
            }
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

    /** How much time some intervals cover, counting an overlap once. */
    static final class Coverage {
        private final LongStream.Builder starts = LongStream.builder();
        private final LongStream.Builder ends = LongStream.builder();

        void add(long startMicros, long endMicros) {
            if (endMicros > startMicros) {
                starts.add(startMicros);
                ends.add(endMicros);
            }
        }

        /** May be called once. Pairing the n-th start with the n-th end covers the same time as the true pairs do. */
        long totalMicros() {
            long[] from = starts.build().sorted().toArray();
            long[] to = ends.build().sorted().toArray();
            long total = 0;
            for (int i = 0; i < from.length; i++) {
                total += to[i] - (i == 0 ? from[i] : Math.max(from[i], to[i - 1]));
            }
            return total;
        }
    }

    /** One event of a Chrome trace, with the fields that the report uses. Any may be absent. */
    record Event(
            @Nullable String ph,
            @Nullable String name,
            @Nullable Long pid,
            @Nullable Double ts,
            @Nullable JsonObject args) {
        long micros() {
            return ts == null ? 0 : ts.longValue();
        }

        Optional<String> argument(String key) {
            return args != null && args.get(key) instanceof JsonPrimitive value
                    ? Optional.of(value.getAsString())
                    : Optional.empty();
        }
    }
}
