package io.github.horovod4j.internal.bootstrap.rendezvous;

import io.github.horovod4j.internal.bootstrap.membership.Unreachable;
import io.github.horovod4j.internal.settings.PortRange;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.net.Connection;
import io.github.horovod4j.internal.transport.net.ConnectionHandler;
import io.github.horovod4j.internal.transport.net.Network;
import io.github.horovod4j.internal.transport.net.NetworkThread;
import io.github.horovod4j.internal.transport.net.Secret;
import io.github.horovod4j.internal.transport.net.Tls;
import io.github.horovod4j.internal.transport.wire.WireReader;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Forms one job after another, on a thread of its own, until it is closed. It speaks TLS to the
 * ranks that ask for it, so it needs no setting, and can tell them all if they disagree.
 */
public final class RendezvousServer implements AutoCloseable {
    private static final Duration HANDSHAKE_TIMEOUT = Duration.ofSeconds(30);
    private static final long MAX_WAIT_NANOS = Duration.ofMinutes(1).toNanos();

    private final InetSocketAddress address;
    private final NetworkThread thread;
    private final Deque<RendezvousRound> rounds = new ArrayDeque<>();
    private final boolean supervises;

    /** By rank, for its latest job. Each completes with the rank's report, or when it hangs up without one. */
    private final Map<Integer, CompletableFuture<OptionalInt>> failureReports = new ConcurrentHashMap<>();

    private @Nullable RendezvousRound newest;

    private RendezvousServer(Network network, InetAddress bindAddress, PortRange ports, boolean supervises)
            throws IOException {
        this.supervises = supervises;
        thread = new NetworkThread("hvd-rendezvous", network, this::checkDeadlines, () -> {});
        address = network.listen(bindAddress, ports, RankConnection::new);
    }

    /** Starts listening on a free one of the ports. */
    public static RendezvousServer open(InetAddress bindAddress, PortRange ports, String secret) throws IOException {
        return open(bindAddress, ports, secret, false);
    }

    /** Opens a rendezvous to which ranks stay connected, so that it knows {@link #rankAtFault}. */
    public static RendezvousServer openForLauncher(InetAddress bindAddress, PortRange ports, String secret)
            throws IOException {
        return open(bindAddress, ports, secret, true);
    }

    private static RendezvousServer open(InetAddress bindAddress, PortRange ports, String secret, boolean supervises)
            throws IOException {
        Network network = new Network(new Secret(secret), Tls.onRequest(), HANDSHAKE_TIMEOUT);
        try {
            RendezvousServer server = new RendezvousServer(network, bindAddress, ports, supervises);

            server.thread.start();
            return server;
        } catch (IOException e) {
            network.close();
            throw e;
        }
    }

    public InetSocketAddress address() {
        return address;
    }

    /** Returns the rank at fault, if a rank that has exited saw its job fail. Its report may be on the way. */
    public OptionalInt rankAtFault(int reporter, Duration timeout) {
        CompletableFuture<OptionalInt> report = failureReports.get(reporter);
        return report == null
                ? OptionalInt.empty()
                : report.completeOnTimeout(OptionalInt.empty(), timeout.toNanos(), TimeUnit.NANOSECONDS)
                        .join();
    }

    /** Returns the nanoseconds until the next deadline. */
    private long checkDeadlines() {
        long waitNanos = MAX_WAIT_NANOS;
        rounds.removeIf(RendezvousRound::isOver);
        for (RendezvousRound round : rounds) {
            waitNanos = Math.min(waitNanos, round.checkDeadline(System.nanoTime()));
        }
        return waitNanos;
    }

    /** Stops listening, and returns once the port is free. */
    @Override
    public void close() {
        thread.close();
    }

    private final class RankConnection implements ConnectionHandler {
        private final CompletableFuture<OptionalInt> failureReport = new CompletableFuture<>();
        private @Nullable RendezvousRound round;
        private int rank;

        @Override
        public void received(Connection connection, WireReader message) {
            if (round == null) {
                register(connection, Registration.read(message));
                return;
            }
            switch (message.choice(List.of(RankStatus.values()))) {
                case CONNECTED -> round.connected(rank);
                case UNREACHABLE -> {
                    Unreachable peer = Unreachable.read(message);
                    round.lost(peer.rank(), peer.reason(), System.nanoTime());
                }
                case FAILED -> failureReport.complete(OptionalInt.of(message.number(SettingTable.MAX_RANKS)));
            }
        }

        private void register(Connection connection, Registration registration) {
            long nowNanos = System.nanoTime();
            if (supervises) {
                connection.send(Reply.SUPERVISED.write());
            }
            if (newest == null || !newest.takesRegistrations()) {
                newest = new RendezvousRound(registration, newest == null ? null : newest.failedStart(), nowNanos);
                rounds.add(newest);
            }
            if (newest.register(registration, connection, nowNanos)) {
                round = newest;
                rank = registration.rank();
                failureReports.put(rank, failureReport);
            }
        }

        @Override
        public void ended(IOException reason) {
            failureReport.complete(OptionalInt.empty());
            if (round != null && !thread.isClosing()) {
                round.lost(rank, Words.reason(reason), System.nanoTime());
            }
        }
    }
}
