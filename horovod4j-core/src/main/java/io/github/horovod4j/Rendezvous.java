package io.github.horovod4j;

import io.github.horovod4j.config.HorovodConfig;
import io.github.horovod4j.internal.bootstrap.membership.Interfaces;
import io.github.horovod4j.internal.bootstrap.rendezvous.RendezvousServer;
import io.github.horovod4j.internal.settings.PortRange;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.transport.net.Network;
import io.github.horovod4j.internal.transport.net.Secret;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.List;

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

    private Rendezvous(RendezvousServer server) {
        this.server = server;
    }

    /** Opens on a free port of the loopback interface, for ranks on this host. */
    public static Rendezvous open() {
        return open(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
    }

    /** Opens as {@link #open(InetSocketAddress, HorovodConfig)} does, with no settings in code. */
    public static Rendezvous open(InetSocketAddress address) {
        return open(address, HorovodConfig.defaults());
    }

    /**
     * Opens on an address that all ranks can reach, with a new random secret. Port 0 picks a free port, within
     * {@code HOROVOD_PORT_RANGE}.
     *
     * <p>On the wildcard address, as in {@code new InetSocketAddress(0)}, {@link #config} lists this host's addresses,
     * and each rank finds one that it can reach. {@code HOROVOD_ADVERTISED_ADDRESS} then heads the list, and
     * {@code HOROVOD_GLOO_IFACE} narrows it if this host has such an interface.
     *
     * @param config where those three settings are read, before system properties and the environment. It is not
     *     passed on to the ranks.
     * @throws UncheckedIOException if the address is not this host's, or the port is taken
     * @throws IllegalArgumentException if a setting's value is wrong
     */
    public static Rendezvous open(InetSocketAddress address, HorovodConfig config) {
        Settings settings = Settings.of(config);

        try {
            if (address.isUnresolved()) {
                throw new UnknownHostException(
                        "The rendezvous cannot listen on " + Network.describe(address) + ": its name does not resolve");
            }
            InetAddress own = address.getAddress();
            List<String> hosts =
                    own.isAnyLocalAddress() ? Interfaces.candidates(false, settings) : List.of(own.getHostAddress());
            PortRange ports =
                    address.getPort() == 0 ? settings.get(SettingTable.PORT_RANGE) : PortRange.only(address.getPort());
            return new Rendezvous(RendezvousServer.open(own, ports, hosts, Secret.generate()));
        } catch (IOException e) {
            throw new UncheckedIOException(e.getMessage(), e);
        }
    }

    /** Returns the address that it listens on, with the real port. For the wildcard, use {@link #config}. */
    public InetSocketAddress address() {
        return server.address();
    }

    /** Returns the secret that ranks must prove. Keep it off command lines and out of logs. */
    public String secret() {
        return server.endpoint().secret();
    }

    /** Returns the configuration with which one rank joins through this rendezvous. */
    public HorovodConfig config(int rank, int size) {
        HorovodConfig.Builder config = HorovodConfig.builder();
        server.endpoint().settings().forEach(config::set);
        return config.rank(rank).size(size).build();
    }

    /** Stops listening. Jobs that have formed go on. */
    @Override
    public void close() {
        server.close();
    }
}
