package io.github.horovod4j.internal.controller;

/**
 * Decides whether a cache of names may grow. Some programs make up a name for every call, and those must not fill the
 * memory. So beyond a modest size, it grows only while most of the names that it lacks have been there before. A sample
 * of them tells. Not thread-safe.
 */
final class CacheAdmission {
    static final int FOR_NEW_NAMES = 1024;

    /** One name in 32 is sampled. */
    private static final int SAMPLE_BITS = 5;

    private static final int MAX_SCORE = 4;
    private static final int SCATTER = 0x9E3779B9;

    private final int capacity;

    /** Hashes, which overwrite each other. One lasts for some eight capacities of other names. */
    private int[] sampled = {};

    /** Up for each sampled name that has come back, and down for each new one. */
    private int score;

    CacheAdmission(int capacity) {
        this.capacity = capacity;
    }

    /** Tells whether this name may join a cache of this size without taking another's place. */
    boolean admits(String name, int size) {
        if (size < FOR_NEW_NAMES || size >= capacity) {
            return size < capacity;
        }
        int hash = name.hashCode() * SCATTER;
        if (hash >>> (Integer.SIZE - SAMPLE_BITS) == 0) {
            sampled = sampled.length == 0 ? new int[(8 * capacity) >> SAMPLE_BITS] : sampled;
            int place = hash % sampled.length;
            score = Math.max(-MAX_SCORE, Math.min(MAX_SCORE, score + (sampled[place] == hash ? 1 : -1)));
            sampled[place] = hash;
        }
        return score > 0;
    }
}
