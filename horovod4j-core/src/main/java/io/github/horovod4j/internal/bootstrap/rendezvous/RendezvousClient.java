package io.github.horovod4j.internal.bootstrap.rendezvous;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.bootstrap.membership.Interfaces;
import io.github.horovod4j.internal.bootstrap.membership.Member;
import io.github.horovod4j.internal.bootstrap.membership.Roster;
import io.github.horovod4j.internal.bootstrap.membership.SharedSettings;
import io.github.horovod4j.internal.bootstrap.membership.Unreachable;
import io.github.horovod4j.internal.log.Log;
import io.github.horovod4j.internal.settings.PortRange;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.net.Connection;
import io.github.horovod4j.internal.transport.net.Network;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.time.Duration;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One rank's side of the rendezvous, run on the thread that calls {@code init}. It keeps trying until the start
 * timeout, so ranks may start in any order. If nothing listens at the address, rank 0 opens the rendezvous there
 * itself.
 */
public final class RendezvousClient implements AutoCloseable {
    private static final long RETRY_NANOS = Duration.ofMillis(100).toNanos();

    /** The server knows who is missing, so its reply at the deadline is worth a short wait. */
    private static final long REPLY_GRACE_NANOS = Duration.ofSeconds(2).toNanos();

    /** Starts listening for peers, and describes this rank. */
    public interface MemberFactory {
        /**
         * Takes this end's address on the route to the rendezvous. It is the wildcard on the rendezvous's own host, if
         * the route says nothing of how other hosts come, and loopback only in a job that is meant to stay there.
         *
         * @throws UnknownHostException to be asked again
         */
        Member createMember(InetAddress route) throws IOException;
    }

    private final Network network;
    private final RendezvousParameters parameters;
    private final SharedSettings sharedSettings;
    private final long timeoutNanos;
    private final long deadlineNanos;
    private @Nullable RendezvousServer ownServer;
    private @Nullable RendezvousConnection attempt;
    private RendezvousHost host = new RendezvousHost(Map.of());

    public RendezvousClient(
            Network network, RendezvousParameters parameters, SharedSettings sharedSettings, Duration timeout) {
        this.network = network;
        this.parameters = parameters;
        this.sharedSettings = sharedSettings;
        timeoutNanos = timeout.toNanos();
        deadlineNanos = System.nanoTime() + timeoutNanos;
    }

    /** Registers, and waits until every rank has. */
    public Roster register(MemberFactory memberFactory) {
        while (true) {
            RendezvousConnection current = findRendezvous();
            attempt = current;
            Member member = createMember(memberFactory, current.connection());
            long patienceNanos = Math.max(0, deadlineNanos - System.nanoTime());
            current.connection()
                    .send(new Registration(
                                    parameters.rank(),
                                    parameters.size(),
                                    member,
                                    sharedSettings,
                                    timeoutNanos,
                                    patienceNanos,
                                    processAgeNanos())
                            .write());
            Log.debug("rank " + parameters.rank() + " has registered at " + parameters + ".");
            await(current, () -> current.roster != null || current.hasEnded());
            if (current.roster != null) {
                return current.roster;
            }
            if (current.isWrongService() || isLate()) {
                throw unreachable(requireNonNull(current.endReason));
            }
            LockSupport.parkNanos(RETRY_NANOS);
        }
    }

    private RendezvousConnection findRendezvous() {
        try (AddressSearch search = new AddressSearch(network, parameters.port())) {
            while (true) {
                host = RendezvousHost.resolve(parameters.hosts());
                Optional<RendezvousConnection> found = search.sweep(host);
                requireNoInterrupt();
                if (found.isPresent()) {
                    return found.get();
                }
                if (search.isHopeless(host) || (search.isIdle() ? isLate() : isOverdue())) {
                    throw unreachable(search.outcome(host));
                }
                if (parameters.rank() != 0 || !search.isIdle() || !tryToHost()) {
                    search.pause(RETRY_NANOS);
                }
            }
        }
    }

    private Member createMember(MemberFactory memberFactory, Connection connection) {
        boolean anyRoute = host.hasManyWaysIn() && Interfaces.isOwn(connection.remoteAddress());
        InetAddress route = anyRoute ? Interfaces.WILDCARD : connection.localAddress();
        while (true) {
            try {
                return memberFactory.createMember(route);
            } catch (IOException e) {
                if (!(e instanceof UnknownHostException) || isLate()) {
                    throw new JobFailedException(
                            parameters.rank(), "rank " + parameters.rank() + " " + e.getMessage(), e);
                }
            }
            requireNoInterrupt();
            LockSupport.parkNanos(RETRY_NANOS);
        }
    }

    private static long processAgeNanos() {
        return ProcessHandle.current()
                .info()
                .startInstant()
                .map(start -> Math.max(0, Duration.between(start, Instant.now()).toNanos()))
                .orElse(0L);
    }

    /**
     * Waits until this rank is {@code connected} to its neighbours, then until every rank is. Until then only the
     * rendezvous can tell everyone of a death, or of a neighbour that is {@code unreachable}.
     */
    public void awaitStart(BooleanSupplier connected, Supplier<Optional<Unreachable>> unreachable) {
        RendezvousConnection current = requireNonNull(attempt);
        await(current, () -> connected.getAsBoolean() || unreachable.get().isPresent() || current.hasEnded());
        current.connection()
                .send(unreachable
                        .get()
                        .map(peer -> peer.write(RankStatus.UNREACHABLE.write()))
                        .orElseGet(RankStatus.CONNECTED::write));
        await(current, () -> current.started || current.hasEnded());
        if (!current.started) {
            throw unreachable(requireNonNull(current.endReason));
        }
    }

    /** Tells a launcher which rank is at fault. Only the thread that is running the network may call this. */
    public void reportFailure(JobFailedException failure) {
        if (attempt != null && attempt.supervised && attempt.isOpen()) {
            network.takeOver();
            attempt.connection().send(RankStatus.FAILED.write().number(failure.rank()));
        }
    }

    private boolean tryToHost() {
        Optional<InetAddress> address = host.listeningAddress();
        if (ownServer != null || address.isEmpty()) {
            return false;
        }
        try {
            ownServer = RendezvousServer.open(address.get(), PortRange.only(parameters.port()), parameters.secret());
            return true;
        } catch (IOException taken) {
            Log.debug("rank 0 does not host the rendezvous: " + taken.getMessage());
            return false;
        }
    }

    private void await(RendezvousConnection current, BooleanSupplier condition) {
        while (true) {
            if (current.failure != null) {
                throw new JobFailedException(
                        current.failure.rank(), Words.reason(current.failure), current.failure.getCause());
            }
            requireNoInterrupt();
            if (condition.getAsBoolean()) {
                return;
            }
            if (isOverdue()) {
                throw unreachable(new SocketTimeoutException("it does not answer"));
            }
            network.run(RETRY_NANOS);
        }
    }

    private void requireNoInterrupt() {
        if (Thread.currentThread().isInterrupted()) {
            throw new JobFailedException(
                    parameters.rank(), "rank " + parameters.rank() + " was interrupted in init.", null);
        }
    }

    private boolean isLate() {
        return System.nanoTime() - deadlineNanos > 0;
    }

    private boolean isOverdue() {
        return System.nanoTime() - deadlineNanos > REPLY_GRACE_NANOS;
    }

    private JobFailedException unreachable(IOException reason) {
        boolean refused = reason instanceof ProtocolException;
        String advice = refused
                ? "."
                : ". Check that rank 0, or the launcher, is running there, or raise "
                        + SettingTable.START_TIMEOUT.name() + " (now " + Words.seconds(timeoutNanos) + ").";
        return new JobFailedException(
                refused ? parameters.rank() : 0,
                "rank " + parameters.rank() + " cannot join through " + parameters + ": " + Words.reason(reason)
                        + advice,
                reason);
    }

    /** The connection to a launcher stays open for {@link #reportFailure}, and closes with the network. */
    @Override
    public void close() {
        if (attempt != null && !attempt.supervised) {
            attempt.hangUp();
        }
        if (ownServer != null) {
            ownServer.close();
        }
    }
}
