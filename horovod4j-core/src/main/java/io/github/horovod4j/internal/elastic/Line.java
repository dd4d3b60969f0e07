package io.github.horovod4j.internal.elastic;

import io.github.horovod4j.internal.net.Connection;
import io.github.horovod4j.internal.net.Conversation;
import io.github.horovod4j.internal.net.Network;
import io.github.horovod4j.internal.net.Secret;
import io.github.horovod4j.internal.net.Tls;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.wire.WireReader;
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
final class Line implements AutoCloseable {
    private static final long MAX_HEARTBEAT_INTERVAL_NANOS =
            Duration.ofSeconds(1).toNanos();

    private final Network network;
    private final Supplier<Report> heartbeat;
    private final Consumer<Ruling> listener;
    private final long intervalNanos;
    private final Queue<Report> outbox = new ConcurrentLinkedQueue<>();
    private final List<String> refusals = new ArrayList<>();
    private final Thread thread;
    private @Nullable Connection connection;
    private volatile boolean closing;

    /** The {@code listener} is called on the line's thread. If the line breaks, it gets a last ruling that says so. */
    Line(Settings settings, Supplier<Report> heartbeat, Consumer<Ruling> listener) {
        this.heartbeat = heartbeat;
        this.listener = listener;
        intervalNanos = Math.min(
                MAX_HEARTBEAT_INTERVAL_NANOS,
                settings.get(SettingTable.HEARTBEAT_TIMEOUT).toNanos() / 4);
        Tls tls = settings.get(SettingTable.TLS) ? Tls.required() : Tls.onRequest();
        network = new Network(
                new Secret(settings.get(SettingTable.SECRET)), tls, settings.get(SettingTable.CONNECT_TIMEOUT));
        thread = new Thread(
                () -> keep(settings.get(SettingTable.RENDEZVOUS_HOST), settings.get(SettingTable.RENDEZVOUS_PORT)),
                "hvd-tether");
        thread.setDaemon(true);
    }

    /** Connects, and sends {@code greeting} before anything else. */
    void open(Report greeting) {
        outbox.add(greeting);
        thread.start();
    }

    void send(Report report) {
        outbox.add(report);
        network.wakeUp();
    }

    private void keep(List<String> hosts, int port) {
        try (network) {
            for (String host : hosts) {
                Attempt attempt = new Attempt(new InetSocketAddress(host, port), hosts.size());
                attempt.dial();
            }
            long nextHeartbeatNanos = System.nanoTime() + intervalNanos;
            while (!closing) {
                network.run(Math.max(0, nextHeartbeatNanos - System.nanoTime()));
                if (System.nanoTime() - nextHeartbeatNanos >= 0) {
                    nextHeartbeatNanos = System.nanoTime() + intervalNanos;
                    outbox.add(heartbeat.get());
                }
                while (connection != null && !outbox.isEmpty()) {
                    connection.send(outbox.remove().write());
                }
            }
        } finally {
            listener.accept(Ruling.of(Ruling.Kind.FAILED, "this worker has closed it"));
        }
    }

    @Override
    public void close() {
        closing = true;
        network.wakeUp();
        try {
            thread.join();
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** All of the launcher's addresses are called at once, and the first to prove the secret is kept. */
    private final class Attempt implements Conversation {
        private final InetSocketAddress address;
        private final int attempts;
        private boolean kept;

        Attempt(InetSocketAddress address, int attempts) {
            this.address = address;
            this.attempts = attempts;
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
            listener.accept(Ruling.read(message));
        }

        @Override
        public void ended(IOException reason) {
            refusals.add("at " + Network.describe(address) + ", " + Words.reason(reason));
            if (kept && !closing) {
                listener.accept(
                        Ruling.of(Ruling.Kind.FAILED, "this worker has lost its launcher: " + Words.reason(reason)));
            } else if (connection == null && refusals.size() == attempts) {
                listener.accept(Ruling.of(
                        Ruling.Kind.FAILED, "this worker cannot reach its launcher: " + String.join("; ", refusals)));
            }
        }
    }
}
