package io.github.horovod4j.internal.negotiation;

import java.util.SplittableRandom;

/**
 * Decides whether a cache of names may grow. Some programs make up a name for every call, and those must not fill the
 * memory. So beyond a modest size, only a name that has been turned away before gets new room. Not thread-safe.
 */
public final class CacheRoom {
    static final int FOR_STRANGERS = 16_384;

    private final int capacity;

    /** The hashes of names that were turned away. */
    private int[] turnedAway = {};

    /** Settles which of two hashes gets a place. If the later always did, two in a cycle would never be known. */
    private final SplittableRandom coin = new SplittableRandom(0);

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
        if (turnedAway.length == 0) {
            turnedAway = new int[Integer.highestOneBit(capacity)];
        }
        int hash = name.hashCode();
        int place = (hash * 0x9E3779B9) >>> Integer.numberOfLeadingZeros(turnedAway.length - 1);
        boolean known = turnedAway[place] == hash;
        if (known || turnedAway[place] == 0 || coin.nextBoolean()) {
            turnedAway[place] = known ? 0 : hash;
        }
        return known;
    }
}
