package io.github.horovod4j.internal.negotiation;

import io.github.horovod4j.internal.memory.Memory;

/** One rank's request for an operation. */
public interface Call {
    /** Calls of one name pair up across ranks in the order they were made. Unnamed calls share the empty name. */
    String name();

    Signature signature();

    Memory data();

    /** Tells whether the caller is already waiting, so that latency matters more than fusion. */
    boolean isUrgent();
}
