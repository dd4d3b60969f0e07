package io.github.horovod4j.internal.controller;

import java.util.Arrays;

/**
 * Decides whether a cache of names may grow. Some programs make up a name for every call, and those must not fill the
 * memory. So beyond a modest size, only a name that has been turned away before gets new room. Not thread-safe.
 */
final class CacheAdmission {
    static final int FOR_NEW_NAMES = 16_384;

    /** A name is remembered for this many capacities of others. In a longer cycle a cache would seldom hit anyway. */
    private static final int MEMORY_IN_CAPACITIES = 8;

    private static final int EMPTY = 0;
    private static final int SCATTER = 0x9E3779B9;

    private final int capacity;

    /** The hashes of the first names that were turned away, as a set with linear probing, at most half full. */
    private int[] turnedAway = {};

    private long turnedAwayCount;

    CacheAdmission(int capacity) {
        this.capacity = capacity;
    }

    /** Tells whether this name may join a cache of this size without taking another's place. */
    boolean admits(String name, int size) {
        if (size < FOR_NEW_NAMES || size >= capacity) {
            return size < capacity;
        }
        if (turnedAway.length == 0) {
            turnedAway = new int[2 * capacity];
        } else if (turnedAwayCount == (long) MEMORY_IN_CAPACITIES * capacity) {
            Arrays.fill(turnedAway, EMPTY);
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
        if (turnedAwayCount++ < capacity) {
            turnedAway[place] = hash;
        }
        return false;
    }
}
