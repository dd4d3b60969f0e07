package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.internal.negotiation.CacheRoom;
import io.github.horovod4j.internal.negotiation.Topic;
import java.util.Collections;
import java.util.Iterator;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The names that a group has seen lately. Each has a seat, which holds the topic it was last used for and the call
 * that is pending under it. A loop that repeats its names so changes no map. Thread-safe.
 */
final class Names {
    private static final int MIN_CAPACITY = 64;
    private static final int LOOKS_PER_NEW_NAME = 2;

    /** Takes a seat that is on its way out of the map, so that no call can. */
    private static final Object EVICTED = new Object();

    /** One name's place. */
    static final class Seat {
        private final AtomicReference<@Nullable Object> occupant = new AtomicReference<>();

        /** Any value that a racing thread sees will do, since topics are immutable and always compared. */
        private Topic topic;

        Seat(Topic topic) {
            this.topic = topic;
        }

        void vacate() {
            occupant.setRelease(null);
        }
    }

    private final Map<String, Seat> seats = new ConcurrentHashMap<>();
    private final CacheRoom room;
    private Iterator<Seat> hand = Collections.emptyIterator();

    Names(int capacity) {
        room = new CacheRoom(Math.max(MIN_CAPACITY, capacity));
    }

    @Nullable
    Topic latest(String name) {
        Seat seat = seats.get(name);
        return seat == null ? null : seat.topic;
    }

    Topic intern(Topic topic) {
        Seat seat = seatOf(topic);
        Topic known = seat.topic;
        if (known.equals(topic)) {
            return known;
        }
        seat.topic = topic;
        return topic;
    }

    /** Seats a request, or returns false if another of its name is pending. */
    boolean claim(Request request) {
        while (true) {
            Seat seat = seatOf(request.topic());
            request.seat = seat;
            Object occupant = seat.occupant.compareAndExchange(null, request);
            if (occupant == null || occupant instanceof Request) {
                return occupant == null;
            }
            seats.remove(request.name(), seat);
        }
    }

    Stream<Request> pending() {
        return seats.values().stream().<Request>mapMulti((seat, pending) -> {
            if (seat.occupant.get() instanceof Request request) {
                pending.accept(request);
            }
        });
    }

    private Seat seatOf(Topic topic) {
        Seat seat = seats.get(topic.name());
        if (seat != null) {
            return seat;
        }
        if (!room.isAmple(seats.size())) {
            makeRoomFor(topic.name());
        }
        return seats.computeIfAbsent(topic.name(), name -> new Seat(topic));
    }

    /** Goes round the seats, a few for each new name, so that the map stays level and no call pays for many. */
    private synchronized void makeRoomFor(String name) {
        if (room.admits(name, seats.size())) {
            return;
        }
        for (int looks = 0; looks < LOOKS_PER_NEW_NAME && !room.isAmple(seats.size()); looks++) {
            hand = hand.hasNext() ? hand : seats.values().iterator();
            Seat seat = hand.hasNext() ? hand.next() : null;
            if (seat != null && seat.occupant.compareAndSet(null, EVICTED)) {
                seats.remove(seat.topic.name(), seat);
            }
        }
    }
}
