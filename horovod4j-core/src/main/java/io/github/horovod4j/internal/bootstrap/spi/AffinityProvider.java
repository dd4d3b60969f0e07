package io.github.horovod4j.internal.bootstrap.spi;

import java.util.BitSet;
import java.util.Optional;

/** Tells the kernel where a thread may run. */
public interface AffinityProvider {
    /** Completes "threads cannot be pinned, because ...", or is empty if they can. */
    Optional<String> obstacle();

    /** Keeps the calling thread, and the threads that it starts from now on, on {@code cores}. */
    void confineThisThread(BitSet cores);
}
