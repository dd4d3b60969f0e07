package io.github.horovod4j.internal.bootstrap.rendezvous;

import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.net.Network;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;
import java.util.stream.Collectors;

/**
 * Calls all the addresses of a rendezvous side by side, so that one that swallows packets holds up no other. The secret
 * tells the right one from another service at the same address, such as a container bridge's.
 */
final class AddressSearch implements AutoCloseable {
    /** Each address has this long before the next is called, so that ranks with a choice all make the same one. */
    private static final long HEAD_START_NANOS = Duration.ofMillis(250).toNanos();

    private final Network network;
    private final int port;
    private final Map<InetAddress, RendezvousConnection> attempts = new LinkedHashMap<>();

    AddressSearch(Network network, int port) {
        this.network = network;
        this.port = port;
    }

    /** Calls each address that is worth another try, until one proves the secret. The caller owns that connection. */
    Optional<RendezvousConnection> sweep(RendezvousHost host) {
        for (InetAddress address : host.addresses()) {
            RendezvousConnection earlier = attempts.get(address);
            if (!hasFound() && (earlier == null || (earlier.hasEnded() && !earlier.isWrongService()))) {
                RendezvousConnection attempt = RendezvousConnection.start(network, address, port);
                attempts.put(address, attempt);
                runUntil(attempt::hasEnded, HEAD_START_NANOS);
            }
        }
        Optional<RendezvousConnection> found =
                attempts.values().stream().filter(RendezvousConnection::isOpen).findFirst();
        found.ifPresent(attempts.values()::remove);
        return found;
    }

    /** Lets the calls that are under way go on. */
    void pause(long nanos) {
        runUntil(() -> false, nanos);
    }

    private void runUntil(BooleanSupplier condition, long maxNanos) {
        long endNanos = System.nanoTime() + maxNanos;
        while (!condition.getAsBoolean()
                && !hasFound()
                && endNanos - System.nanoTime() > 0
                && !Thread.currentThread().isInterrupted()) {
            network.run(Math.max(0, endNanos - System.nanoTime()));
        }
    }

    private boolean hasFound() {
        return attempts.values().stream().anyMatch(RendezvousConnection::isOpen);
    }

    boolean isIdle() {
        return attempts.values().stream().allMatch(RendezvousConnection::hasEnded);
    }

    /** Tells whether the wrong service has answered to every name, so that waiting cannot help. */
    boolean isHopeless(RendezvousHost host) {
        return isIdle()
                && host.addressesByName().keySet().stream()
                        .allMatch(name -> host.addressesOf(name).anyMatch(this::isWrongServiceAt));
    }

    private boolean isWrongServiceAt(InetAddress address) {
        RendezvousConnection attempt = attempts.get(address);
        return attempt != null && attempt.isWrongService();
    }

    /** Says what became of each address. It is a {@link ProtocolException} if the search is hopeless. */
    IOException outcome(RendezvousHost host) {
        List<Map.Entry<String, IOException>> reasons = new ArrayList<>();
        host.addressesByName().forEach((name, addresses) -> {
            if (addresses.isEmpty()) {
                reasons.add(Map.entry(name, new UnknownHostException("its name does not resolve")));
            }
            addresses.forEach(address -> reasons.add(Map.entry(address.getHostAddress(), reasonAt(address))));
        });
        if (reasons.size() == 1) {
            return reasons.get(0).getValue();
        }
        String all = reasons.stream()
                .map(reason -> "at " + reason.getKey() + ", " + Words.reason(reason.getValue()))
                .collect(Collectors.joining("; "));
        return isHopeless(host) ? new ProtocolException(all) : new IOException(all);
    }

    private IOException reasonAt(InetAddress address) {
        RendezvousConnection attempt = attempts.get(address);
        return attempt == null || attempt.endReason == null
                ? new SocketTimeoutException("it does not answer")
                : attempt.endReason;
    }

    @Override
    public void close() {
        attempts.values().forEach(RendezvousConnection::hangUp);
    }
}
