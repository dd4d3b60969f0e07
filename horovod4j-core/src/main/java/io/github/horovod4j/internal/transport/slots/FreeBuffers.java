package io.github.horovod4j.internal.transport.slots;

import java.util.Arrays;

/** The numbers of the buffers that one side of a pipe may write, from the likeliest to be in its cache to the least. */
final class FreeBuffers {
    private final int[] coldestFirst;
    private int count;

    /** Starts with all that it can hold, which are numbered from {@code first}. */
    FreeBuffers(int first, int capacity) {
        coldestFirst = new int[capacity];
        count = capacity;
        Arrays.setAll(coldestFirst, index -> first + index);
    }

    int count() {
        return count;
    }

    int takeWarmest() {
        return coldestFirst[--count];
    }

    void addColdest(int buffer) {
        for (int i = count++; i > 0; i--) {
            coldestFirst[i] = coldestFirst[i - 1];
        }
        coldestFirst[0] = buffer;
    }

    /** Keeps {@code warm}, and returns the buffer that makes room for it. */
    int tradeColdestFor(int warm) {
        int coldest = coldestFirst[0];
        for (int i = 1; i < count; i++) {
            coldestFirst[i - 1] = coldestFirst[i];
        }
        coldestFirst[count - 1] = warm;
        return coldest;
    }
}
