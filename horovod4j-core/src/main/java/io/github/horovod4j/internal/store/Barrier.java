package io.github.horovod4j.internal.store;

import static io.github.horovod4j.internal.transport.wire.MalformedMessageException.require;

import io.github.horovod4j.internal.controller.Wait;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.util.BitSet;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The first server's barrier, for the calls that all unfinished ranks make together. Each rank sends its call, and its
 * error or result if it has one. All then get the first error or mismatch, or else the {@link Outcome}.
 */
final class Barrier {
    /** The lowest rank, and its result. */
    record Outcome(int leader, OptionalLong result) {
        static Outcome read(WireReader in) {
            return new Outcome(in.number(SettingTable.MAX_RANKS), readResult(in));
        }
    }

    private record Arrival(
            ClientPipe client,
            long id,
            String call,
            @Nullable String error,
            OptionalLong result) {}

    private final int size;
    private final BitSet finished;
    private final TreeMap<Integer, Arrival> arrivals = new TreeMap<>();
    private long sinceNanos;

    Barrier(int size, BitSet finished) {
        this.size = size;
        this.finished = finished;
    }

    static void writeRequest(WireWriter out, String call, @Nullable String error, OptionalLong result) {
        out.text(ClientPipe.shortened(call)).flag(error != null);
        writeResult(error == null ? out : out.text(ClientPipe.shortened(error)), result);
    }

    private static void writeResult(WireWriter out, OptionalLong result) {
        out.flag(result.isPresent());
        result.ifPresent(out::number);
    }

    private static OptionalLong readResult(WireReader in) {
        return in.flag() ? OptionalLong.of(in.number()) : OptionalLong.empty();
    }

    void arrive(ClientPipe client, long id, WireReader in, long nowNanos) {
        sinceNanos = arrivals.isEmpty() ? nowNanos : sinceNanos;
        Arrival arrival = new Arrival(client, id, in.text(), in.flag() ? in.text() : null, readResult(in));
        require(arrivals.put(client.rank, arrival) == null, "it is in two barriers at once");
        release();
    }

    void release() {
        if (arrivals.isEmpty() || missing().findAny().isPresent()) {
            return;
        }
        Arrival leader = arrivals.firstEntry().getValue();
        Optional<Arrival> culprit = arrivals.values().stream()
                .filter(arrival -> arrival.error != null)
                .findFirst()
                .or(() -> arrivals.values().stream()
                        .filter(arrival -> !arrival.call.equals(leader.call))
                        .findFirst());
        for (Arrival arrival : arrivals.values()) {
            culprit.ifPresentOrElse(
                    first -> arrival.client.respondWithError(arrival.id, first.client.rank, explain(first, leader)),
                    () -> writeResult(arrival.client.respond(arrival.id).number(leader.client.rank), leader.result));
        }
        arrivals.clear();
    }

    private static String explain(Arrival culprit, Arrival leader) {
        return culprit.error == null
                ? "rank " + leader.client.rank + " called " + leader.call + ", but rank " + culprit.client.rank
                        + " called " + culprit.call
                : "on rank " + culprit.client.rank + ", " + culprit.error;
    }

    private IntStream missing() {
        return IntStream.range(0, size).filter(rank -> !finished.get(rank) && !arrivals.containsKey(rank));
    }

    Stream<Wait> longestWait() {
        return arrivals.values().stream().limit(1).map(arrival -> Clocks.waitFor(missing(), arrival.call, sinceNanos));
    }
}
