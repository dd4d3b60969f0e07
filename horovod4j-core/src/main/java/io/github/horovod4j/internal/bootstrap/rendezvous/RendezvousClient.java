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
import io.github.horovod4j.internal.transport.wire.WireWriter;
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

    /** The server knows who is missing, so its verdict at the deadline is worth a short wait. */
    private static final long VERDICT_GRACE_NANOS = Duration.ofSeconds(2).toNanos();

    /** Starts listening for peers, and describes this rank. */
    public interface Introduction {
        /**
         * Takes this end's address on the route to the rendezvous. It is the wildcard on the rendezvous's own host, if
         * the route says nothing of how other hosts come, and loopback only in a job that is meant to stay there.
         *
         * @throws UnknownHostException to be asked again
         */
        Member introduce(InetAddress route) throws IOException;
    }

    private final Network network;
    private final Invitation invitation;
    private final SharedSettings terms;
    private final long timeoutNanos;
    private final long deadlineNanos;
    private @Nullable RendezvousServer ownServer;
    private @Nullable Visit visit;
    private RendezvousHost host = new RendezvousHost(Map.of());

    public RendezvousClient(Network network, Invitation invitation, SharedSettings terms, Duration timeout) {
        this.network = network;
        this.invitation = invitation;
        this.terms = terms;
        timeoutNanos = timeout.toNanos();
        deadlineNanos = System.nanoTime() + timeoutNanos;
    }

    /** Registers, and waits until every rank has. */
    public Roster register(Introduction introduction) {
        while (true) {
            Visit current = findRendezvous();
            visit = current;
            Member member = introduce(introduction, current.connection());
            long patienceNanos = Math.max(0, deadlineNanos - System.nanoTime());
            current.connection()
                    .send(new Registration(
                                    invitation.rank(),
                                    invitation.size(),
                                    member,
                                    terms,
                                    timeoutNanos,
                                    patienceNanos,
                                    processAgeNanos())
                            .write());
            Log.debug("rank " + invitation.rank() + " has registered at " + invitation + ".");
            await(current, () -> current.roster != null || current.hasEnded());
            if (current.roster != null) {
                return current.roster;
            }
            if (current.metStranger() || isLate()) {
                throw unreachable(requireNonNull(current.endReason));
            }
            LockSupport.parkNanos(RETRY_NANOS);
        }
    }

    private Visit findRendezvous() {
        try (AddressSearch search = new AddressSearch(network, invitation.port())) {
            while (true) {
                host = RendezvousHost.resolve(invitation.hosts());
                Optional<Visit> found = search.sweep(host);
                requireNoInterrupt();
                if (found.isPresent()) {
                    return found.get();
                }
                if (search.isHopeless(host) || (search.isIdle() ? isLate() : isOverdue())) {
                    throw unreachable(search.outcome(host));
                }
                if (invitation.rank() != 0 || !search.isIdle() || !tryToHost()) {
                    search.pause(RETRY_NANOS);
                }
            }
        }
    }

    private Member introduce(Introduction introduction, Connection connection) {
        boolean anyRoute = host.hasManyWaysIn() && Interfaces.isOwn(connection.remoteAddress());
        InetAddress route = anyRoute ? Interfaces.WILDCARD : connection.localAddress();
        while (true) {
            try {
                return introduction.introduce(route);
            } catch (IOException e) {
                if (!(e instanceof UnknownHostException) || isLate()) {
                    throw new JobFailedException(
                            invitation.rank(), "rank " + invitation.rank() + " " + e.getMessage(), e);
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
        Visit current = requireNonNull(visit);
        await(current, () -> connected.getAsBoolean() || unreachable.get().isPresent() || current.hasEnded());
        current.connection().send(unreachable.get().map(Unreachable::write).orElseGet(WireWriter::new));
        await(current, () -> current.started || current.hasEnded());
        if (!current.started) {
            throw unreachable(requireNonNull(current.endReason));
        }
    }

    private boolean tryToHost() {
        Optional<InetAddress> address = host.listeningAddress();
        if (ownServer != null || address.isEmpty()) {
            return false;
        }
        try {
            ownServer = RendezvousServer.open(address.get(), PortRange.only(invitation.port()), invitation.secret());
            return true;
        } catch (IOException taken) {
            Log.debug("rank 0 does not host the rendezvous: " + taken.getMessage());
            return false;
        }
    }

    private void await(Visit current, BooleanSupplier condition) {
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
                    invitation.rank(), "rank " + invitation.rank() + " was interrupted in init.", null);
        }
    }

    private boolean isLate() {
        return System.nanoTime() - deadlineNanos > 0;
    }

    private boolean isOverdue() {
        return System.nanoTime() - deadlineNanos > VERDICT_GRACE_NANOS;
    }

    private JobFailedException unreachable(IOException reason) {
        boolean refused = reason instanceof ProtocolException;
        String advice = refused
                ? "."
                : ". Check that rank 0, or the launcher, is running there, or raise "
                        + SettingTable.START_TIMEOUT.name() + " (now " + Words.seconds(timeoutNanos) + ").";
        return new JobFailedException(
                refused ? invitation.rank() : 0,
                "rank " + invitation.rank() + " cannot join through " + invitation + ": " + Words.reason(reason)
                        + advice,
                reason);
    }

    @Override
    public void close() {
        if (visit != null) {
            visit.hangUp();
        }
        if (ownServer != null) {
            ownServer.close();
        }
    }
}
