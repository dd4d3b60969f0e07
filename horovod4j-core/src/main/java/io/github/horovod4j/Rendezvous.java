package io.github.horovod4j;

import io.github.horovod4j.config.HorovodConfig;
import io.github.horovod4j.internal.net.Secret;
import io.github.horovod4j.internal.rendezvous.RendezvousServer;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;

/**
 * A meeting place for the ranks of a job, for programs that start ranks themselves. It is listening by the time it is
 * returned, so its address can be handed out with no race for a port.
 *
 * <pre>{@code
 * try (Rendezvous rendezvous = Rendezvous.open()) {
 *     // Give each rank the address, the secret, its rank and the size. There:
 *     Horovod.init(HorovodConfig.builder().rendezvous(address).secret(secret).rank(rank).size(size).build());
 * }
 * }</pre>
 *
 * <p>It is needed only until the ranks' {@code init} calls have returned, and can form one job after another.
 * Thread-safe.
 */
public final class Rendezvous implements AutoCloseable {
    private final RendezvousServer server;
    private final String secret;

    private Rendezvous(RendezvousServer server, String secret) {
        this.server = server;
        this.secret = secret;
    }

    /** Opens on a free port of the loopback interface, for ranks on this host. */
    public static Rendezvous open() {
        return open(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    }

    /**
     * Opens on an address that all ranks can reach, with a new random secret. Port 0 picks a free port.
     *
     * @throws UncheckedIOException if the address is not this host's, or the port is taken
     */
    public static Rendezvous open(InetSocketAddress address) {
        String secret = Secret.generate();
        try {
            return new Rendezvous(RendezvousServer.open(address, secret), secret);
        } catch (IOException e) {
            throw new UncheckedIOException("The rendezvous " + e.getMessage(), e);
        }
    }

    /** Returns the address that it listens on, with the real port. */
    public InetSocketAddress address() {
        return server.address();
    }

    /** Returns the secret that ranks must prove. Keep it off command lines and out of logs. */
    public String secret() {
        return secret;
    }

    /** Returns the configuration with which one rank joins through this rendezvous. */
    public HorovodConfig config(int rank, int size) {
        return HorovodConfig.builder()
                .rendezvous(address())
                .secret(secret)
                .rank(rank)
                .size(size)
                .build();
    }

    /** Stops listening. Jobs that have formed go on. */
    @Override
    public void close() {
        server.close();
    }
}
