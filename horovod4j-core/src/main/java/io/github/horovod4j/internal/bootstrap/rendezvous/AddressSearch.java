package io.github.horovod4j.internal.bootstrap.rendezvous;

import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.net.Network;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Calls all the addresses of a server side by side, so that one that swallows packets holds up no other. The secret
 * tells the right one from another service at the same address, such as a container bridge's.
 */
public final class AddressSearch {
    static final long RETRY_NANOS = Duration.ofMillis(100).toNanos();

    /** Each address has this long before the next is called, so that ranks with a choice all make the same one. */
    private static final long HEAD_START_NANOS = Duration.ofMillis(250).toNanos();

    /** Says what follows a sweep of all addresses that has found nothing. It may throw. */
    public interface Retry {
        /** Returns how long to wait for the next sweep, or nothing to give up. If idle, no call is under way. */
        OptionalLong pauseNanos(RendezvousHost host, boolean isIdle);
    }

    private final Network network;
    private final Map<InetAddress, ClientConnection> attempts = new LinkedHashMap<>();

    private AddressSearch(Network network) {
        this.network = network;
    }

    /**
     * Returns a connection that has proved the secret, and takes messages of the {@code expected} classes.
     *
     * @throws IOException with what became of each address. It is a {@link ProtocolException} if the wrong service has
     *     answered to every name, so that waiting cannot help.
     */
    public static ClientConnection connect(Network network, Endpoint server, Retry retry, Class<?>... expected)
            throws IOException {
        AddressSearch search = new AddressSearch(network);
        try {
            while (true) {
                RendezvousHost host = RendezvousHost.resolve(server.hosts());
                host.addresses().forEach(address -> search.call(address, server.port(), expected));
                Optional<ClientConnection> found = search.found();
                if (found.isPresent()) {
                    search.attempts.values().remove(found.get());
                    return found.get();
                }
                OptionalLong pauseNanos =
                        search.isHopeless(host) ? OptionalLong.empty() : retry.pauseNanos(host, search.isIdle());
                search.runUntil(() -> false, pauseNanos.orElseThrow(() -> search.outcome(host)));
            }
        } finally {
            search.attempts.values().forEach(ClientConnection::hangUp);
        }
    }

    /** Calls an address if that is worth a try. */
    private void call(InetAddress address, int port, Class<?>[] expected) {
        boolean isNew = !attempts.containsKey(address);
        if (found().isEmpty() && (isNew || (endAt(address) != null && !isWrongServiceAt(address)))) {
            InetAddress target = address.isAnyLocalAddress() ? InetAddress.getLoopbackAddress() : address;
            attempts.put(address, new ClientConnection(network, new InetSocketAddress(target, port), expected));
            runUntil(() -> endAt(address) != null, HEAD_START_NANOS);
        }
    }

    private void runUntil(BooleanSupplier condition, long maxNanos) {
        long endNanos = System.nanoTime() + maxNanos;
        while (!condition.getAsBoolean()
                && found().isEmpty()
                && endNanos - System.nanoTime() > 0
                && !Thread.currentThread().isInterrupted()) {
            network.run(Math.max(0, endNanos - System.nanoTime()));
        }
    }

    private Optional<ClientConnection> found() {
        return attempts.values().stream().filter(ClientConnection::isOpen).findFirst();
    }

    private @Nullable IOException endAt(InetAddress address) {
        ClientConnection attempt = attempts.get(address);
        return attempt == null ? null : attempt.endReason();
    }

    private boolean isWrongServiceAt(InetAddress address) {
        return endAt(address) instanceof ProtocolException;
    }

    private boolean isIdle() {
        return attempts.values().stream().allMatch(attempt -> attempt.endReason() != null);
    }

    private boolean isHopeless(RendezvousHost host) {
        return isIdle()
                && host.addressesByName().values().stream()
                        .allMatch(addresses -> addresses.stream().anyMatch(this::isWrongServiceAt));
    }

    private IOException outcome(RendezvousHost host) {
        Map<String, IOException> reasons = new LinkedHashMap<>();
        host.addressesByName().forEach((name, addresses) -> {
            if (addresses.isEmpty()) {
                reasons.put(name, new UnknownHostException("its name does not resolve"));
            }
            addresses.forEach(address -> reasons.put(
                    address.getHostAddress(),
                    Objects.requireNonNullElse(endAt(address), new SocketTimeoutException("it does not answer"))));
        });
        if (reasons.size() == 1) {
            return reasons.values().iterator().next();
        }
        String all = reasons.entrySet().stream()
                .map(reason -> "at " + reason.getKey() + ", " + Words.reason(reason.getValue()))
                .collect(Collectors.joining("; "));
        return isHopeless(host) ? new ProtocolException(all) : new IOException(all);
    }
}
