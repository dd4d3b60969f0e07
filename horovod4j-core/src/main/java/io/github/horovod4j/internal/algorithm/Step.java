package io.github.horovod4j.internal.algorithm;

import java.util.BitSet;

/** A piece of an algorithm that advances without blocking. */
interface Step {
    /** Does a little, if it can, and returns whether it did. */
    boolean advance();

    boolean isDone();

    /** Adds the peers that this step is waiting for. */
    default void findAwaited(BitSet peers) {}
}
