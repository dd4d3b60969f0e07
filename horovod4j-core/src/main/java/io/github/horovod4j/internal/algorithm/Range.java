package io.github.horovod4j.internal.algorithm;

import io.github.horovod4j.internal.memory.Memory;

/** The elements from {@code start} up to, but not including, {@code end}. */
record Range(long start, long end) {
    static Range all(Memory memory) {
        return new Range(0, memory.length());
    }

    long length() {
        return end - start;
    }

    /** Returns one of {@code parts} nearly equal parts. The first ones are the longer. */
    Range part(int index, int parts) {
        long shortLength = length() / parts;
        long longParts = length() % parts;
        long from = start + index * shortLength + Math.min(index, longParts);
        return new Range(from, from + shortLength + (index < longParts ? 1 : 0));
    }

    long blockCount(long blockLength) {
        return (length() + blockLength - 1) / blockLength;
    }

    /** Returns one block of {@code blockLength} elements. The last may be shorter. */
    Range block(long index, long blockLength) {
        long from = start + index * blockLength;
        return new Range(from, Math.min(end, from + blockLength));
    }
}
