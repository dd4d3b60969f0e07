package io.github.horovod4j.internal.rendezvous;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.log.Log;
import io.github.horovod4j.internal.membership.Member;
import io.github.horovod4j.internal.membership.Roster;
import io.github.horovod4j.internal.membership.Terms;
import io.github.horovod4j.internal.net.Connection;
import io.github.horovod4j.internal.net.Conversation;
import io.github.horovod4j.internal.net.Network;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.wire.WireReader;
import io.github.horovod4j.internal.wire.WireWriter;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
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

    /** Starts listening for peers on the address that routes to the rendezvous, and describes this rank. */
    public interface Introduction {
        Member introduce(InetAddress ownAddress) throws IOException;
    }

    private final Network network;
    private final Invitation invitation;
    private final Terms terms;
    private final long timeoutNanos;
    private final long deadlineNanos;
    private @Nullable RendezvousServer ownServer;
    private @Nullable Visit visit;

    public RendezvousClient(Network network, Invitation invitation, Terms terms, Duration timeout) {
        this.network = network;
        this.invitation = invitation;
        this.terms = terms;
        timeoutNanos = timeout.toNanos();
        deadlineNanos = System.nanoTime() + timeoutNanos;
    }

    /** Registers, and waits until every rank has. */
    public Roster register(Introduction introduction) {
        while (true) {
            Visit attempt = new Visit(introduction);
            visit = attempt;
            InetSocketAddress address = new InetSocketAddress(invitation.host(), invitation.port());
            if (address.isUnresolved()) {
                attempt.ended(new UnknownHostException("its name does not resolve"));
            } else {
                network.dial(address, attempt);
            }
            await(attempt, () -> attempt.roster != null || attempt.endReason != null);
            if (attempt.roster != null) {
                return attempt.roster;
            }
            IOException reason = requireNonNull(attempt.endReason);
            if (reason instanceof ProtocolException || System.nanoTime() - deadlineNanos > 0) {
                throw unreachable(reason);
            }
            if (invitation.rank() != 0 || !tryToHost(address)) {
                LockSupport.parkNanos(RETRY_NANOS);
            }
        }
    }

    /**
     * Waits until this rank is {@code connected} to its neighbours, then until every rank is. Until then only the
     * rendezvous can tell everyone of a death.
     */
    public void awaitStart(BooleanSupplier connected) {
        Visit current = requireNonNull(visit);
        await(current, () -> connected.getAsBoolean() || current.endReason != null);
        requireNonNull(current.connection).send(new WireWriter());
        await(current, () -> current.started || current.endReason != null);
        if (!current.started) {
            throw unreachable(requireNonNull(current.endReason));
        }
    }

    private boolean tryToHost(InetSocketAddress address) {
        if (ownServer != null || address.isUnresolved()) {
            return false;
        }
        try {
            ownServer = RendezvousServer.open(address, invitation.secret());
            return true;
        } catch (IOException notOurAddress) {
            Log.debug("rank 0 does not host the rendezvous: " + notOurAddress.getMessage());
            return false;
        }
    }

    private void await(Visit current, BooleanSupplier condition) {
        while (true) {
            if (current.failure != null) {
                throw new JobFailedException(
                        current.failure.rank(), Words.reason(current.failure), current.failure.getCause());
            }
            if (Thread.currentThread().isInterrupted()) {
                throw new JobFailedException(
                        invitation.rank(), "rank " + invitation.rank() + " was interrupted in init.", null);
            }
            if (condition.getAsBoolean()) {
                return;
            }
            if (System.nanoTime() - deadlineNanos > VERDICT_GRACE_NANOS) {
                throw unreachable(new SocketTimeoutException("it does not answer"));
            }
            network.run(RETRY_NANOS);
        }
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
        if (visit != null && visit.connection != null) {
            visit.connection.close();
        }
        if (ownServer != null) {
            ownServer.close();
        }
    }

    private final class Visit implements Conversation {
        private final Introduction introduction;
        private @Nullable Connection connection;
        private @Nullable Roster roster;
        private @Nullable JobFailedException failure;
        private @Nullable IOException endReason;
        private boolean started;

        Visit(Introduction introduction) {
            this.introduction = introduction;
        }

        @Override
        public void opened(Connection opened) {
            connection = opened;
            try {
                Member member = introduction.introduce(opened.localAddress());
                long patienceNanos = Math.max(0, deadlineNanos - System.nanoTime());
                opened.send(new Registration(
                                invitation.rank(), invitation.size(), member, terms, timeoutNanos, patienceNanos)
                        .write());
                Log.debug("rank " + invitation.rank() + " has registered at " + invitation + ".");
            } catch (IOException e) {
                failure = new JobFailedException(
                        invitation.rank(), "rank " + invitation.rank() + " " + e.getMessage(), e);
            }
        }

        @Override
        public void received(Connection from, WireReader message) {
            switch (message.choice(List.of(Reply.values()))) {
                case ROSTER -> roster = Roster.read(message);
                case STARTED -> started = true;
                case FAILED -> failure = Reply.readFailure(message);
            }
        }

        @Override
        public void ended(IOException reason) {
            endReason = reason;
        }
    }
}
