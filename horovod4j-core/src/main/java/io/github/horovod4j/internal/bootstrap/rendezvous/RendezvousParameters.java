package io.github.horovod4j.internal.bootstrap.rendezvous;

import io.github.horovod4j.internal.transport.net.Network;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.stream.Collectors;

/**
 * All that a rank needs to find its job.
 *
 * @param hosts the names or addresses at which the rendezvous may be, which need not resolve yet
 */
public record RendezvousParameters(int rank, int size, List<String> hosts, int port, String secret) {
    /** Leaves the secret out. */
    @Override
    public String toString() {
        return "the rendezvous at "
                + hosts.stream()
                        .map(host -> Network.describe(InetSocketAddress.createUnresolved(host, port)))
                        .collect(Collectors.joining(" or "));
    }
}
