package io.github.horovod4j.internal.trace;

import com.google.gson.stream.JsonWriter;
import io.github.horovod4j.config.Backend;
import io.github.horovod4j.internal.op.Arrivals;
import io.github.horovod4j.internal.op.Signature;
import io.github.horovod4j.internal.op.Span;
import io.github.horovod4j.tensor.ReduceOp;
import java.io.IOException;
import java.io.StringWriter;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Writes spans as the events of a Chrome trace, laid out and named as Horovod's are: each tensor is a process. */
final class TraceEvents {
    private static final int MAX_TRACKS = 1 << 16;
    private static final int MAX_TEXT_CHARS = 1200;
    private static final int REPLACEMENT_CHARACTER = 0xfffd;

    /** Writes some members of a JSON object. */
    private interface Members {
        void write(JsonWriter json) throws IOException;
    }

    private record TrackName(String name, int scope) {}

    private static final class Track {
        private final long id;

        /** A quick rank is ready again before this one has finished, but the events of a track must not overlap. */
        private long clockNanos;

        Track(long id) {
            this.id = id;
        }
    }

    private final Consumer<String> out;
    private final long originNanos;
    private final String backend;
    private final boolean markCycles;
    private final Map<TrackName, Track> tracks = new HashMap<>();
    private long trackCount;
    private long markedNanos;

    TraceEvents(Consumer<String> out, long originNanos, Backend backend, boolean markCycles) {
        this.out = out;
        this.originNanos = originNanos;
        this.backend = backend.name();
        this.markCycles = markCycles;
    }

    /** Returns the first event of a file. */
    static String header(int rank, Instant start) throws IOException {
        return metadata(0, "process_name", args -> {
            args.name("name").value("rank " + rank);
            args.name("start_time_since_epoch_in_micros").value(ChronoUnit.MICROS.between(Instant.EPOCH, start));
        });
    }

    void add(Span span) throws IOException {
        Signature signature = span.operation.signature();
        String kind = signature.formula().op() == ReduceOp.ADASUM
                ? "ADASUM"
                : signature.collective().name().replace("_", "");
        Track track = trackOf(span);
        List<Arrivals.Arrival> arrivals = new ArrayList<>(Objects.requireNonNullElse(span.arrivals, List.of()));
        arrivals.sort(Comparator.comparingLong(arrival -> arrival.nanos() - originNanos));
        event(
                track,
                "B",
                "NEGOTIATE_" + kind,
                arrivals.isEmpty() ? span.calledNanos : arrivals.get(0).nanos(),
                null);
        for (Arrivals.Arrival arrival : arrivals) {
            event(track, "X", Integer.toString(arrival.rank()), arrival.nanos(), null);
        }
        Members lastRank = args -> args.name("last_rank").value(span.lastRank);
        event(track, "E", "NEGOTIATE_" + kind, span.agreedNanos, span.arrivals == null ? null : lastRank);
        event(track, "B", kind, span.agreedNanos, null);
        if (span.stage == Span.Stage.MOVING) {
            addTransfer(track, span, backend + "_" + kind);
        }
        event(track, "E", kind, span.endedNanos, args -> writeOutcome(args, span));
    }

    private void addTransfer(Track track, Span span, String activity) throws IOException {
        event(track, "B", "QUEUE", span.agreedNanos, null);
        event(track, "E", "QUEUE", span.startedNanos, null);
        event(track, "B", activity, span.startedNanos, null);
        event(
                track,
                "E",
                activity,
                span.endedNanos,
                args -> args.name("fused_calls").value(span.fusedCount));
        if (markCycles && span.startedNanos != markedNanos) {
            markedNanos = span.startedNanos;
            instant("CYCLE_START", span.startedNanos, null);
        }
    }

    /** Says that calls are missing, since they came faster than they could be written. */
    void addGap(long calls, long nowNanos) throws IOException {
        instant("DROPPED", nowNanos, args -> args.name("calls").value(calls));
    }

    private static void writeOutcome(JsonWriter args, Span span) throws IOException {
        Signature signature = span.operation.signature();
        if (signature.parts().size() == 1) {
            Signature.Part part = signature.parts().get(0);
            String shape = signature.collective().isRagged()
                    ? part.shape().toStringWithAnyRows()
                    : part.shape().toString();
            args.name("dtype").value(part.type().name().toLowerCase(Locale.ROOT));
            args.name("shape").value(sanitized(shape));
        } else {
            args.name("tensors").value(signature.parts().size());
        }
        if (span.failure != null) {
            args.name("error").value(sanitized(span.failure));
        }
    }

    private Track trackOf(Span span) throws IOException {
        if (tracks.size() == MAX_TRACKS) {
            tracks.clear();
        }
        TrackName key = new TrackName(span.name(), span.processSetId);
        Track track = tracks.get(key);
        if (track == null) {
            long id = ++trackCount;
            String title = key.scope == 0 ? key.name : key.name + " (process set " + key.scope + ")";
            out.accept(metadata(id, "process_name", args -> args.name("name").value(sanitized(title))));
            out.accept(metadata(
                    id, "process_sort_index", args -> args.name("sort_index").value(id)));
            track = new Track(id);
            tracks.put(key, track);
        }
        return track;
    }

    private static String metadata(long id, String name, Members args) throws IOException {
        return toJson(id, "M", name, 0, args);
    }

    private void event(Track track, String phase, String name, long nanos, @Nullable Members args) throws IOException {
        track.clockNanos = Math.max(track.clockNanos, nanos - originNanos);
        out.accept(toJson(track.id, phase, name, track.clockNanos, args));
    }

    private void instant(String name, long nanos, @Nullable Members args) throws IOException {
        out.accept(toJson(0, "i", name, Math.max(0, nanos - originNanos), args));
    }

    /** Each event is a text of its own, since {@link TraceFile} must know its length to place it. */
    private static String toJson(long id, String phase, String name, long sinceStartNanos, @Nullable Members args)
            throws IOException {
        StringWriter text = new StringWriter();
        JsonWriter json = new JsonWriter(text).beginObject();
        json.name("name").value(name).name("ph").value(phase).name("pid").value(id);
        if (!phase.equals("M")) {
            json.name("tid").value(0).name("ts").value(sinceStartNanos / 1000);
        }
        if (phase.equals("X")) {
            json.name("dur").value(0);
        } else if (phase.equals("i")) {
            json.name("s").value("g");
        }
        if (args != null) {
            args.write(json.name("args").beginObject());
            json.endObject();
        }
        json.endObject();
        return text.toString();
    }

    /** Cuts a long text, and replaces half of a surrogate pair, which has no form in UTF-8. */
    private static String sanitized(String text) {
        int[] kept = text.codePoints()
                .limit(MAX_TEXT_CHARS)
                .map(next -> Character.getType(next) == Character.SURROGATE ? REPLACEMENT_CHARACTER : next)
                .toArray();
        return new String(kept, 0, kept.length);
    }
}
