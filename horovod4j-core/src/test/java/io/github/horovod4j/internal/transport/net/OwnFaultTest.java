package io.github.horovod4j.internal.transport.net;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import io.github.horovod4j.testing.Child;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.LongSupplier;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** What this process throws is neither swallowed nor taken for the peer's doing. */
class OwnFaultTest {
    private static final InetSocketAddress ANY_PORT = new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);

    private final Network network = new Network(new Secret("s"), Tls.onRequest(), Child.DEADLINE);
    private final List<IOException> ends = new CopyOnWriteArrayList<>();

    @AfterEach
    void close() {
        network.close();
    }

    private ConnectionHandler handler(Runnable onMessage) {
        return new ConnectionHandler() {
            @Override
            public void opened(Connection connection) {
                connection.send(new WireWriter());
            }

            @Override
            public void received(Connection connection, WireReader message) {
                onMessage.run();
            }

            @Override
            public void ended(IOException reason) {
                ends.add(reason);
            }
        };
    }

    private void runForEver() {
        while (!Thread.interrupted()) {
            network.run(Child.DEADLINE.toNanos());
        }
    }

    @Test
    void anErrorInAHandlerIsThrownWhileThePeerCanStillBeTold() throws IOException {
        Error fault = new OutOfMemoryError("Java heap space");
        network.dial(network.listen(ANY_PORT, () -> handler(() -> {})), handler(() -> {
            throw fault;
        }));
        assertThatThrownBy(this::runForEver).isSameAs(fault);
        assertThat(ends).isEmpty();
    }

    @Test
    void aBugInAHandlerIsThrownToo() throws IOException {
        RuntimeException fault = new IllegalStateException("a bug");
        network.dial(
                network.listen(
                        ANY_PORT,
                        () -> handler(() -> {
                            throw fault;
                        })),
                handler(() -> {}));
        assertThatThrownBy(this::runForEver).isSameAs(fault);
    }

    @Test
    void theThreadOutlivesAFaultAndOneInReportingIt() {
        Error fault = new OutOfMemoryError("Java heap space");
        AtomicInteger steps = new AtomicInteger();
        List<Throwable> reports = new CopyOnWriteArrayList<>();
        LongSupplier step = () -> {
            if (steps.incrementAndGet() == 1) {
                throw fault;
            }
            return Child.DEADLINE.toNanos();
        };
        try (NetworkThread thread = new NetworkThread("test-network", network, step, thrown -> {
            reports.add(thrown);
            if (reports.size() == 1) {
                throw new OutOfMemoryError("and again");
            }
        })) {
            thread.start();
            Awaitility.await().atMost(Child.DEADLINE).until(() -> steps.get() > 1);
            Thread.currentThread().interrupt();
        }
        assertThat(Thread.interrupted()).isTrue();
        assertThat(reports).containsExactly(fault, fault);
        assertThat(Thread.getAllStackTraces().keySet())
                .noneMatch(thread -> thread.getName().equals("test-network"));
    }

    @Test
    void messagesDoNotPileUpForAPeerThatReadsNone() throws IOException {
        InetSocketAddress address = network.listen(ANY_PORT, () -> new ConnectionHandler() {
            @Override
            public void received(Connection connection, WireReader message) {
                // The peer is on this very thread, so it reads nothing meanwhile.
                WireWriter large = new WireWriter().raw(ByteBuffer.allocate(Connection.MAX_MESSAGE_BYTES / 4));
                for (int sent = 0; sent < 8; sent++) {
                    connection.send(large);
                }
            }

            @Override
            public void ended(IOException reason) {
                ends.add(reason);
            }
        });
        network.dial(address, handler(() -> {}));
        while (ends.isEmpty()) {
            network.run(Child.DEADLINE.toNanos());
        }
        assertThat(ends.get(0)).hasMessage("it does not read what it is sent");
    }
}
