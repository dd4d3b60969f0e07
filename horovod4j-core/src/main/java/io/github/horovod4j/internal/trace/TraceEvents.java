package io.github.horovod4j.internal.trace;

import io.github.horovod4j.config.Backend;
import io.github.horovod4j.internal.op.Arrivals;
import io.github.horovod4j.internal.op.Signature;
import io.github.horovod4j.internal.op.Span;
import io.github.horovod4j.tensor.ReduceOp;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.function.Consumer;

/** Writes spans as the events of a Chrome trace, laid out and named as Horovod's are: each tensor is a process. */
final class TraceEvents {
    private static final int MAX_TRACKS = 1 << 16;
    private static final int MAX_TEXT_CHARS = 1200;
    private static final int REPLACEMENT_CHARACTER = 0xfffd;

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
    static String header(int rank, Instant start) {
        return "{\"name\":\"process_name\",\"ph\":\"M\",\"pid\":0,\"args\":{\"name\":\"rank " + rank
                + "\",\"start_time_since_epoch_in_micros\":" + ChronoUnit.MICROS.between(Instant.EPOCH, start) + "}}";
    }

    void add(Span span) {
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
                "");
        arrivals.forEach(arrival -> event(track, "X", Integer.toString(arrival.rank()), arrival.nanos(), ",\"dur\":0"));
        event(track, "E", "NEGOTIATE_" + kind, span.agreedNanos, span.arrivals == null ? "" : lastRank(span));
        event(track, "B", kind, span.agreedNanos, "");
        if (span.stage == Span.Stage.MOVING) {
            addTransfer(track, span, backend + "_" + kind);
        }
        event(track, "E", kind, span.endedNanos, outcome(span));
    }

    private void addTransfer(Track track, Span span, String activity) {
        event(track, "B", "QUEUE", span.agreedNanos, "");
        event(track, "E", "QUEUE", span.startedNanos, "");
        event(track, "B", activity, span.startedNanos, "");
        event(track, "E", activity, span.endedNanos, ",\"args\":{\"fused_calls\":" + span.fusedCount + "}");
        if (markCycles && span.startedNanos != markedNanos) {
            markedNanos = span.startedNanos;
            instant("CYCLE_START", span.startedNanos, "");
        }
    }

    /** Says that calls are missing, since they came faster than they could be written. */
    void addGap(long calls, long nowNanos) {
        instant("DROPPED", nowNanos, ",\"args\":{\"calls\":" + calls + "}");
    }

    private static String lastRank(Span span) {
        return ",\"args\":{\"last_rank\":" + span.lastRank + "}";
    }

    private static String outcome(Span span) {
        Signature signature = span.operation.signature();
        StringJoiner args = new StringJoiner(",", ",\"args\":{", "}");
        if (signature.parts().size() == 1) {
            Signature.Part part = signature.parts().get(0);
            String shape = signature.collective().isRagged()
                    ? part.shape().toStringWithAnyRows()
                    : part.shape().toString();
            args.add("\"dtype\":" + quote(part.type().name().toLowerCase(Locale.ROOT)));
            args.add("\"shape\":" + quote(shape));
        } else {
            args.add("\"tensors\":" + signature.parts().size());
        }
        return (span.failure == null ? args : args.add("\"error\":" + quote(span.failure))).toString();
    }

    private Track trackOf(Span span) {
        if (tracks.size() == MAX_TRACKS) {
            tracks.clear();
        }
        return tracks.computeIfAbsent(new TrackName(span.name(), span.processSetId), key -> {
            long id = ++trackCount;
            String title = key.scope == 0 ? key.name : key.name + " (process set " + key.scope + ")";
            out.accept(metadata(id, "process_name", "\"name\":" + quote(title)));
            out.accept(metadata(id, "process_sort_index", "\"sort_index\":" + id));
            return new Track(id);
        });
    }

    private static String metadata(long id, String name, String argument) {
        return "{\"name\":\"" + name + "\",\"ph\":\"M\",\"pid\":" + id + ",\"args\":{" + argument + "}}";
    }

    private void event(Track track, String phase, String name, long nanos, String rest) {
        track.clockNanos = Math.max(track.clockNanos, nanos - originNanos);
        write(track.id, phase, name, track.clockNanos, rest);
    }

    private void instant(String name, long nanos, String rest) {
        write(0, "i", name, Math.max(0, nanos - originNanos), ",\"s\":\"g\"" + rest);
    }

    private void write(long id, String phase, String name, long sinceStartNanos, String rest) {
        out.accept("{\"name\":\"" + name + "\",\"ph\":\"" + phase + "\",\"pid\":" + id + ",\"tid\":0,\"ts\":"
                + sinceStartNanos / 1000 + rest + "}");
    }

    /** Half of a surrogate pair has no form in UTF-8, and strict readers refuse its escape, so it is replaced. */
    private static String quote(String text) {
        StringBuilder quoted = new StringBuilder("\"");
        text.codePoints().limit(MAX_TEXT_CHARS).forEach(next -> {
            if (next < ' ' || next == '"' || next == '\\') {
                quoted.append("\\u").append(HexFormat.of().toHexDigits((char) next));
            } else {
                quoted.appendCodePoint(Character.getType(next) == Character.SURROGATE ? REPLACEMENT_CHARACTER : next);
            }
        });
        return quoted.append('"').toString();
    }
}
