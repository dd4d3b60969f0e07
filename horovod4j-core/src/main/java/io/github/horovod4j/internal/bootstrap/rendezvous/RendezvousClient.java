package io.github.horovod4j.internal.bootstrap.rendezvous;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.bootstrap.membership.Interfaces;
import io.github.horovod4j.internal.bootstrap.membership.Member;
import io.github.horovod4j.internal.bootstrap.membership.Roster;
import io.github.horovod4j.internal.bootstrap.rendezvous.Messages.Connected;
import io.github.horovod4j.internal.bootstrap.rendezvous.Messages.Failure;
import io.github.horovod4j.internal.bootstrap.rendezvous.Messages.Registration;
import io.github.horovod4j.internal.log.Log;
import io.github.horovod4j.internal.settings.PortRange;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.text.LocalFault;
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
import java.util.Optional;
import java.util.OptionalLong;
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
    private final Endpoint rendezvous;
    private final int rank;
    private final int size;
    private final Settings settings;
    private final BooleanSupplier cancelled;
    private final long timeoutNanos;
    private final long deadlineNanos;
    private @Nullable RendezvousServer ownServer;
    private @Nullable ClientConnection call;

    /** Every wait ends with a failure once the thread is interrupted, or the start is {@code cancelled}. */
    public RendezvousClient(
            Network network, Endpoint rendezvous, int rank, int size, Settings settings, BooleanSupplier cancelled) {
        this.network = network;
        this.rendezvous = rendezvous;
        this.rank = rank;
        this.size = size;
        this.settings = settings;
        this.cancelled = cancelled;
        timeoutNanos = settings.get(SettingTable.START_TIMEOUT).toNanos();
        deadlineNanos = System.nanoTime() + timeoutNanos;
    }

    /** Registers, and waits until every rank has. */
    public Roster register(MemberFactory memberFactory) {
        while (true) {
            Connection connection = connect();
            InetAddress server = connection.remoteAddress();
            boolean anyRoute = Interfaces.isOwn(server)
                    && RendezvousHost.resolve(rendezvous.hosts()).hasManyWaysIn();
            Optional<Member> member = Optional.empty();
            try {
                member = Optional.of(
                        createMember(memberFactory, anyRoute ? Interfaces.WILDCARD : connection.localAddress()));
            } finally {
                // Even a rank that cannot listen registers, so that the others hear its failure.
                long remainingNanos = Math.max(0, deadlineNanos - System.nanoTime());
                connection.send(new Registration(
                        rank, size, member, settings.jobWide(), timeoutNanos, remainingNanos, processAgeNanos()));
            }
            Log.debug("rank " + rank + " has registered at the rendezvous at " + rendezvous + ".");
            try {
                return receive(Roster.class).seenFrom(server);
            } catch (IOException e) {
                if (e instanceof ProtocolException || isLate(0)) {
                    throw cannotJoin(e);
                }
            }
            LockSupport.parkNanos(AddressSearch.RETRY_NANOS);
        }
    }

    private Connection connect() {
        try {
            call = AddressSearch.connect(
                    network, rendezvous, this::pauseNanos, Roster.class, Connected.class, Failure.class);
            return call.connection();
        } catch (IOException e) {
            throw cannotJoin(e);
        }
    }

    private OptionalLong pauseNanos(RendezvousHost host, boolean isIdle) {
        checkNotCancelled();
        if (isLate(isIdle ? 0 : REPLY_GRACE_NANOS)) {
            return OptionalLong.empty();
        }
        return OptionalLong.of(rank == 0 && isIdle && tryToHost(host) ? 0 : AddressSearch.RETRY_NANOS);
    }

    private boolean tryToHost(RendezvousHost host) {
        Optional<InetAddress> address = host.listeningAddress();
        if (ownServer != null || address.isEmpty()) {
            return false;
        }
        try {
            ownServer = RendezvousServer.open(
                    address.get(), PortRange.only(rendezvous.port()), rendezvous.hosts(), rendezvous.secret());
            return true;
        } catch (IOException taken) {
            Log.debug("rank 0 does not host the rendezvous. " + taken.getMessage());
            return false;
        }
    }

    private Member createMember(MemberFactory memberFactory, InetAddress route) {
        while (true) {
            try {
                return memberFactory.createMember(route);
            } catch (IOException e) {
                if (!(e instanceof UnknownHostException) || isLate(0)) {
                    throw new JobFailedException(rank, "rank " + rank + " " + e.getMessage(), e);
                }
            }
            checkNotCancelled();
            LockSupport.parkNanos(AddressSearch.RETRY_NANOS);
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
     * Waits until this rank is {@code connected} to its neighbours, then until every rank is. A {@code failure} to
     * connect goes by way of the rendezvous, which may know of an earlier one that caused it.
     */
    public void awaitStart(BooleanSupplier connected, Supplier<Optional<JobFailedException>> failure) {
        try {
            awaitReplyOr(() -> connected.getAsBoolean() || failure.get().isPresent());
            requireNonNull(call)
                    .connection()
                    .send(failure.get().<Record>map(Failure::new).orElse(new Connected()));
            receive(Connected.class);
        } catch (IOException e) {
            throw cannotJoin(e);
        }
    }

    /** Returns the next message, or throws the failure that it reports, or the reason why none will come. */
    private <T> T receive(Class<T> type) throws IOException {
        awaitReplyOr(() -> false);
        Record message = requireNonNull(call).inbox().poll();
        if (message instanceof Failure failure) {
            throw new JobFailedException(failure.rank(), failure.message(), null);
        }
        if (!type.isInstance(message)) {
            throw message == null ? requireNonNull(call.endReason()) : new ProtocolException("it speaks out of turn");
        }
        return type.cast(requireNonNull(message));
    }

    private void awaitReplyOr(BooleanSupplier condition) throws SocketTimeoutException {
        ClientConnection current = requireNonNull(call);
        while (current.inbox().isEmpty()) {
            checkNotCancelled();
            if (!current.isOpen() || condition.getAsBoolean()) {
                return;
            }
            if (isLate(REPLY_GRACE_NANOS)) {
                throw new SocketTimeoutException("it does not answer");
            }
            network.run(AddressSearch.RETRY_NANOS);
        }
    }

    /**
     * Tells the rendezvous why the job has failed: for the other ranks while it forms, and later for a launcher. Only
     * the thread that is running the network may call this.
     */
    public void reportFailure(JobFailedException failure) {
        if (call != null && call.isOpen()) {
            network.takeOver();
            call.connection().send(new Failure(failure));
        }
    }

    private void checkNotCancelled() {
        if (Thread.currentThread().isInterrupted() || cancelled.getAsBoolean()) {
            throw new JobFailedException(rank, "rank " + rank + " was interrupted in init.", null);
        }
    }

    private boolean isLate(long graceNanos) {
        return System.nanoTime() - deadlineNanos > graceNanos;
    }

    private JobFailedException cannotJoin(IOException reason) {
        if (LocalFault.isShortage(reason)) {
            return LocalFault.of(rank, reason);
        }
        boolean refused = reason instanceof ProtocolException;
        String advice = refused
                ? "."
                : ". Check that rank 0, or the launcher, is running there, or raise "
                        + SettingTable.START_TIMEOUT.name() + " (now " + Words.seconds(timeoutNanos) + ").";
        return new JobFailedException(
                refused ? rank : 0,
                "rank " + rank + " cannot join through the rendezvous at " + rendezvous + ": " + Words.reason(reason)
                        + advice,
                reason);
    }

    /** Closes this rank's own server. The connection stays open for {@link #reportFailure}, as long as the network. */
    @Override
    public void close() {
        if (ownServer != null) {
            ownServer.close();
        }
    }
}
