package io.github.horovod4j.internal.elastic;

import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.net.Connection;
import io.github.horovod4j.internal.transport.net.ConnectionHandler;
import io.github.horovod4j.internal.transport.net.Network;
import io.github.horovod4j.internal.transport.net.NetworkThread;
import io.github.horovod4j.internal.transport.wire.WireReader;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A worker's connection to the launcher, kept by a thread of its own, so that a long training step is not silence. */
final class LauncherConnection implements AutoCloseable {
    private static final long MAX_HEARTBEAT_INTERVAL_NANOS =
            Duration.ofSeconds(1).toNanos();

    private final Network network;
    private final Supplier<WorkerMessage> heartbeat;
    private final Consumer<LauncherMessage> listener;
    private final long intervalNanos;
    private final Queue<WorkerMessage> outbox = new ConcurrentLinkedQueue<>();
    private final List<String> refusals = new ArrayList<>();
    private final List<String> hosts;
    private final int port;
    private final NetworkThread thread;
    private long nextHeartbeatNanos;
    private boolean dialled;
    private volatile @Nullable Connection connection;

    /** The {@code listener} is called on the connection's thread. If that breaks, its last message says so. */
    LauncherConnection(Settings settings, Supplier<WorkerMessage> heartbeat, Consumer<LauncherMessage> listener) {
        this.heartbeat = heartbeat;
        this.listener = listener;
        intervalNanos = Math.min(
                MAX_HEARTBEAT_INTERVAL_NANOS,
                settings.get(SettingTable.HEARTBEAT_TIMEOUT).toNanos() / 4);
        nextHeartbeatNanos = System.nanoTime() + intervalNanos;
        hosts = settings.get(SettingTable.RENDEZVOUS_HOST);
        port = settings.get(SettingTable.RENDEZVOUS_PORT);
        network = Network.ofRank(settings.get(SettingTable.SECRET), settings);
        thread = new NetworkThread(
                "hvd-launcher",
                network,
                this::takeTurn,
                () -> listener.accept(LauncherMessage.of(LauncherMessage.Kind.FAILED, "this worker has closed it")));
    }

    /** Connects, and sends {@code greeting} before anything else. */
    void open(WorkerMessage greeting) {
        outbox.add(greeting);
        thread.start();
    }

    void send(WorkerMessage report) {
        outbox.add(report);
        network.wakeUp();
    }

    /** Until then, the time that connecting may take is its deadline. */
    boolean hasOpened() {
        return connection != null;
    }

    /** Sends what is due, and returns the nanoseconds until the next heartbeat. */
    private long takeTurn() {
        if (!dialled) {
            dialled = true;
            hosts.forEach(host -> new Attempt(new InetSocketAddress(host, port)).dial());
        }
        if (System.nanoTime() - nextHeartbeatNanos >= 0) {
            nextHeartbeatNanos = System.nanoTime() + intervalNanos;
            outbox.add(heartbeat.get());
        }
        Connection open = connection;
        while (open != null && !outbox.isEmpty()) {
            open.send(outbox.remove().write());
        }
        return Math.max(0, nextHeartbeatNanos - System.nanoTime());
    }

    @Override
    public void close() {
        thread.close();
    }

    /** All of the launcher's addresses are called at once, and the first to prove the secret is kept. */
    private final class Attempt implements ConnectionHandler {
        private final InetSocketAddress address;

        private boolean kept;

        Attempt(InetSocketAddress address) {
            this.address = address;
        }

        void dial() {
            if (address.isUnresolved()) {
                ended(new UnknownHostException("its name does not resolve"));
            } else {
                network.dial(address, this);
            }
        }

        @Override
        public void opened(Connection opened) {
            kept = connection == null;
            if (kept) {
                connection = opened;
            } else {
                opened.close();
            }
        }

        @Override
        public void received(Connection from, WireReader message) {
            listener.accept(LauncherMessage.read(message));
        }

        @Override
        public void ended(IOException reason) {
            refusals.add("at " + Network.describe(address) + ", " + Words.reason(reason));
            if (kept && !thread.isClosing()) {
                listener.accept(LauncherMessage.of(
                        LauncherMessage.Kind.FAILED, "this worker has lost its launcher: " + Words.reason(reason)));
            } else if (connection == null && refusals.size() == hosts.size()) {
                listener.accept(LauncherMessage.of(
                        LauncherMessage.Kind.FAILED,
                        "this worker cannot reach its launcher: " + String.join("; ", refusals)));
            }
        }
    }
}
