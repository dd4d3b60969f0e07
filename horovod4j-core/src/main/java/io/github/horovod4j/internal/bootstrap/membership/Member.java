package io.github.horovod4j.internal.bootstrap.membership;

import java.net.InetAddress;
import java.net.InetSocketAddress;

/**
 * What the others need to know of a rank on the TCP back end.
 *
 * @param host equal for ranks that may be able to share memory
 * @param address where it accepts connections, or the wildcard for any address of the rendezvous's host
 * @param sharedMemoryBytes the free shared memory that it sees, or {@link #NO_SHARED_MEMORY}
 */
public record Member(String host, InetSocketAddress address, long sharedMemoryBytes) {
    /** Shared memory is switched off, or this system has none. */
    public static final long NO_SHARED_MEMORY = -1;

    Member seenFrom(InetAddress rendezvous) {
        return address.getAddress().isAnyLocalAddress()
                ? new Member(host, new InetSocketAddress(rendezvous, address.getPort()), sharedMemoryBytes)
                : this;
    }
}
