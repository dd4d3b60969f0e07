package io.github.horovod4j.internal.bootstrap.rendezvous;

import io.github.horovod4j.config.HorovodConfig;
import io.github.horovod4j.internal.bootstrap.membership.Member;
import io.github.horovod4j.internal.bootstrap.rendezvous.Messages.Connected;
import io.github.horovod4j.internal.bootstrap.rendezvous.Messages.Failure;
import io.github.horovod4j.internal.bootstrap.rendezvous.Messages.Registration;
import io.github.horovod4j.internal.transport.net.Connection;
import io.github.horovod4j.internal.transport.net.ConnectionHandler;
import io.github.horovod4j.internal.transport.net.Network;
import io.github.horovod4j.internal.transport.net.Secret;
import io.github.horovod4j.internal.transport.net.Tls;
import io.github.horovod4j.internal.transport.wire.Records;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.Fabric;
import io.github.horovod4j.testing.Relay;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/** The rendezvous of one job on TCP, which knows each rank's port and sends its callers through a {@link Relay}. */
public final class Detour implements AutoCloseable {
    public static final String SECRET = "the secret of a job on a detour";

    private final Network network = new Network(new Secret(SECRET), Tls.onRequest(), Child.DEADLINE);
    private final Map<Integer, InetSocketAddress> ports = new ConcurrentHashMap<>();
    private final Map<Integer, Relay> relays = new ConcurrentHashMap<>();
    private final Relay.Fault fault;
    private final InetSocketAddress address;
    private final CompletableFuture<Void> served;
    private volatile boolean closing;
    private RendezvousRound round;

    public Detour(Relay.Fault fault) throws IOException {
        this.fault = fault;
        address = network.listen(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), RankConnection::new);
        served = CompletableFuture.runAsync(this::serve, task -> new Thread(task).start());
    }

    public HorovodConfig config(int rank, int size, boolean tls) {
        HorovodConfig config = HorovodConfig.builder()
                .rendezvous(address)
                .secret(SECRET)
                .rank(rank)
                .size(size)
                .set("HOROVOD_TLS", Boolean.toString(tls))
                .build();
        return Fabric.with(config, Fabric.TCP.settingsOf(rank));
    }

    /** Returns where a rank itself listens. */
    public InetSocketAddress portOf(int rank) {
        return ports.get(rank);
    }

    /** Returns all that has passed between the ranks. */
    public String seen() {
        return relays.values().stream().map(Relay::seen).collect(Collectors.joining());
    }

    private void serve() {
        try (network) {
            while (!closing) {
                network.run(Child.DEADLINE.toNanos());
            }
        }
    }

    @Override
    public void close() throws IOException {
        closing = true;
        network.wakeUp();
        served.join();
        for (Relay relay : relays.values()) {
            relay.close();
        }
    }

    private final class RankConnection implements ConnectionHandler {
        private Registration asked;

        @Override
        public void opened(Connection connection) {}

        @Override
        public void received(Connection connection, WireReader message) {
            Record said = Records.read(message, Registration.class, Connected.class, Failure.class);
            if (asked != null) {
                round.connected(asked.rank());
                return;
            }
            asked = (Registration) said;
            Member member = asked.member().orElseThrow();
            Relay relay = new Relay(member.address(), fault);
            ports.put(asked.rank(), member.address());
            relays.put(asked.rank(), relay);
            Member relayed = new Member(member.host(), relay.address(), member.sharedMemoryBytes());
            if (round == null) {
                round = new RendezvousRound(asked, null, 0);
            }
            round.register(
                    new Registration(asked.rank(), asked.size(), Optional.of(relayed), asked.sharedSettings(), 0, 0, 0),
                    connection,
                    0);
        }

        @Override
        public void ended(IOException reason) {}
    }
}
