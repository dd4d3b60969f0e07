package io.github.horovod4j.internal.store;

import static io.github.horovod4j.internal.transport.wire.MalformedMessageException.require;

import io.github.horovod4j.internal.controller.Wait;
import io.github.horovod4j.internal.transport.wire.WireReader;
import java.util.BitSet;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Where the ranks that have not finished make a call together. Each says what it means to do, why it cannot if it
 * cannot, and a number. All then hear the first objection, or else the lowest rank and its number.
 */
final class Meeting {
    private record Guest(ClientPipe client, long id, String purpose, String objection, long number) {}

    private final int size;
    private final BitSet finished;
    private final TreeMap<Integer, Guest> guests = new TreeMap<>();
    private long sinceNanos;

    Meeting(int size, BitSet finished) {
        this.size = size;
        this.finished = finished;
    }

    void arrive(ClientPipe client, long id, WireReader in, long nowNanos) {
        sinceNanos = guests.isEmpty() ? nowNanos : sinceNanos;
        Guest guest = new Guest(client, id, in.text(), in.text(), in.number());
        require(guests.put(client.rank, guest) == null, "it meets twice at once");
        release();
    }

    void release() {
        if (guests.isEmpty() || absent().findAny().isPresent()) {
            return;
        }
        Guest leader = guests.firstEntry().getValue();
        Optional<Guest> objector = guests.values().stream()
                .filter(guest -> !guest.objection.isEmpty())
                .findFirst()
                .or(() -> guests.values().stream()
                        .filter(guest -> !guest.purpose.equals(leader.purpose))
                        .findFirst());
        for (Guest guest : guests.values()) {
            objector.ifPresentOrElse(
                    first -> guest.client.refuse(guest.id, first.client.rank, explain(first, leader)),
                    () -> guest.client
                            .answer(guest.id)
                            .number(leader.client.rank)
                            .number(leader.number));
        }
        guests.clear();
    }

    private static String explain(Guest objector, Guest leader) {
        return objector.objection.isEmpty()
                ? "rank " + leader.client.rank + " called " + leader.purpose + ", but rank " + objector.client.rank
                        + " called " + objector.purpose
                : "on rank " + objector.client.rank + ", " + objector.objection;
    }

    private IntStream absent() {
        return IntStream.range(0, size).filter(rank -> !finished.get(rank) && !guests.containsKey(rank));
    }

    Stream<Wait> longestWait() {
        return guests.values().stream().limit(1).map(guest -> Clocks.waitFor(absent(), guest.purpose, sinceNanos));
    }
}
