package io.github.horovod4j.internal.algorithm;

import io.github.horovod4j.internal.memory.Memory;
import java.util.ArrayList;
import java.util.List;

/** The elements from {@code start} up to, but not including, {@code end}. */
record Range(long start, long end) {
    static final Range EMPTY = new Range(0, 0);

    /** Returns ranges of these lengths, end to end from 0. */
    static List<Range> adjoining(long[] lengths) {
        List<Range> ranges = new ArrayList<>(lengths.length);
        long start = 0;
        for (long length : lengths) {
            ranges.add(new Range(start, start + length));
            start += length;
        }
        return ranges;
    }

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

    /** Returns one block of {@code blockLength} elements. The last may be shorter, and any after it are empty. */
    Range block(long index, long blockLength) {
        long from = Math.min(end, start + index * blockLength);
        return new Range(from, Math.min(end, from + blockLength));
    }

    Memory of(Memory memory) {
        return memory.slice(start, length());
    }
}
