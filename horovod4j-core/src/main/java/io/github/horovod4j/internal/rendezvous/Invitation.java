package io.github.horovod4j.internal.rendezvous;

import io.github.horovod4j.internal.net.Network;
import java.net.InetSocketAddress;

/**
 * All that a rank needs to find its job.
 *
 * @param host the rendezvous's name or address, which need not resolve yet
 */
public record Invitation(int rank, int size, String host, int port, String secret) {
    /** Leaves the secret out. */
    @Override
    public String toString() {
        return "the rendezvous at " + Network.describe(InetSocketAddress.createUnresolved(host, port));
    }
}
