package io.github.horovod4j.internal.negotiation;

/**
 * Decides whether a cache of names may grow. Some programs make up a name for every call, and those must not fill the
 * memory. So beyond a modest size, only a name that has been turned away before gets new room. Not thread-safe.
 */
public final class CacheRoom {
    static final int FOR_STRANGERS = 16_384;

    private static final int EMPTY = 0;
    private static final int SCATTER = 0x9E3779B9;

    private final int capacity;

    /** The hashes of the names that were turned away, as a set with linear probing. It starts afresh when half full. */
    private int[] turnedAway = {};

    private int turnedAwayCount;

    public CacheRoom(int capacity) {
        this.capacity = capacity;
    }

    /** Tells whether any name at all may join a cache of this size. Any thread may ask. */
    public boolean isAmple(int size) {
        return size < Math.min(capacity, FOR_STRANGERS);
    }

    /** Tells whether this name may join a cache of this size without taking another's place. */
    public boolean admits(String name, int size) {
        if (isAmple(size) || size >= capacity) {
            return size < capacity;
        }
        if (2 * turnedAwayCount == turnedAway.length) {
            turnedAway = new int[2 * capacity];
            turnedAwayCount = 0;
        }
        int hash = name.hashCode() == EMPTY ? EMPTY + 1 : name.hashCode();
        int place = (int) ((Integer.toUnsignedLong(hash * SCATTER) * turnedAway.length) >>> Integer.SIZE);
        while (turnedAway[place] != EMPTY) {
            if (turnedAway[place] == hash) {
                return true;
            }
            place = (place + 1) % turnedAway.length;
        }
        turnedAway[place] = hash;
        turnedAwayCount++;
        return false;
    }
}
