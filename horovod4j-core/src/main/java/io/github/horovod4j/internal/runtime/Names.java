package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.internal.negotiation.CacheRoom;
import io.github.horovod4j.internal.negotiation.Signature;
import io.github.horovod4j.internal.negotiation.Topic;
import java.util.Collections;
import java.util.Iterator;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicIntegerFieldUpdater;
import org.jspecify.annotations.Nullable;

/**
 * The names that a group has seen lately. Each has a seat, which holds the topic it was last used for, and is taken
 * while a call is pending under it. A loop that repeats its names changes no map, and if it repeats their order too, it
 * searches none. Thread-safe: hints may be stale, and are checked before use.
 */
final class Names {
    private static final int MIN_CAPACITY = 64;
    private static final int LOOKS_PER_NEW_NAME = 2;
    private static final int SHARED_SIGNATURES = 256;

    /** One name's place. It does not point to its call, which would cost the collector work for every name. */
    static final class Seat {
        private static final AtomicIntegerFieldUpdater<Seat> STATE =
                AtomicIntegerFieldUpdater.newUpdater(Seat.class, "state");
        private static final int FREE = 0;
        private static final int TAKEN = 1;

        /** On its way out of the map, so that no call may take it. */
        private static final int EVICTED = 2;

        private volatile int state;
        private volatile Topic topic;

        /** The seat that was asked for after this one, the last time. */
        private @Nullable Seat nextHint;

        Seat(Topic topic) {
            this.topic = topic;
        }

        void vacate() {
            STATE.lazySet(this, FREE);
        }

        private boolean isFor(String name) {
            return state != EVICTED && topic.name().equals(name);
        }
    }

    private final Map<String, Seat> seats = new ConcurrentHashMap<>();
    private final @Nullable Signature[] signatures = new Signature[SHARED_SIGNATURES];
    private final CacheRoom room;
    private Iterator<Seat> hand = Collections.emptyIterator();
    private @Nullable Seat latestHint;

    Names(int capacity) {
        room = new CacheRoom(Math.max(MIN_CAPACITY, capacity));
    }

    @Nullable
    @SuppressWarnings("ReferenceEquality")
    Topic latest(String name) {
        Seat before = latestHint;
        Seat seat = before == null ? null : before.nextHint;
        if (seat == null || !seat.isFor(name)) {
            seat = seats.get(name);
            if (before != null) {
                before.nextHint = seat;
            }
        }
        if (seat != before) {
            latestHint = seat;
        }
        return seat == null ? null : seat.topic;
    }

    Topic intern(String name, Signature signature) {
        Topic topic = new Topic(name, shared(signature));
        Seat seat = seatOf(topic);
        Topic known = seat.topic;
        if (known.equals(topic)) {
            return known;
        }
        seat.topic = topic;
        return topic;
    }

    /** Many names have few signatures. Sharing those keeps them in the processor's cache. */
    private Signature shared(Signature signature) {
        int place = Math.floorMod(signature.hashCode(), signatures.length);
        Signature known = signatures[place];
        if (known != null && known.equals(signature)) {
            return known;
        }
        signatures[place] = signature;
        return signature;
    }

    /** Seats a request, or returns false if another of its name is pending. */
    boolean claim(Request request) {
        while (true) {
            Seat seat = seatOf(request.topic());
            if (Seat.STATE.compareAndSet(seat, Seat.FREE, Seat.TAKEN)) {
                request.seat = seat;
                return true;
            }
            int state = seat.state;
            if (state == Seat.TAKEN) {
                return false;
            }
            if (state == Seat.EVICTED) {
                seats.remove(request.name(), seat);
            }
        }
    }

    Optional<String> anyTaken() {
        return seats.values().stream()
                .filter(seat -> seat.state == Seat.TAKEN)
                .map(seat -> seat.topic.name())
                .findAny();
    }

    private Seat seatOf(Topic topic) {
        Seat hint = latestHint;
        Seat seat = hint != null && hint.isFor(topic.name()) ? hint : seats.get(topic.name());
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
            if (seat != null && Seat.STATE.compareAndSet(seat, Seat.FREE, Seat.EVICTED)) {
                seats.remove(seat.topic.name(), seat);
                seat.topic.forget();
                seat.nextHint = null;
            }
        }
    }
}
