package io.github.horovod4j.internal.store;

import java.util.function.LongUnaryOperator;

/**
 * One server's part of a call, as runs of equal length.
 *
 * @param inTensor where each run starts in the caller's tensor
 * @param inShard where it starts in the server's memory
 */
record Share(long runCount, long runLength, LongUnaryOperator inTensor, LongUnaryOperator inShard) {
    boolean isEmpty() {
        return runCount == 0 || runLength == 0;
    }
}
