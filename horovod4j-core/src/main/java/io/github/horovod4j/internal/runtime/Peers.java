package io.github.horovod4j.internal.runtime;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.jit.NoInline;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.Transport;
import io.github.horovod4j.internal.transport.wire.MalformedMessageException;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The ranks that this one talks to, and whether they are still there.
 *
 * <p>Every peer has a control pipe, and a rank says why before it closes one: goodbye, or the job's first failure. A
 * control pipe that ends without either is a death. Each rank passes a failure on to all its peers, so it reaches the
 * whole job. Methods throw {@link JobFailedException} when they learn of one.
 */
final class Peers {
    /** Receives the messages that are not about liveness. */
    interface Listener {
        void negotiation(int groupCode, int peer, WireReader message, long nowNanos);

        void standstill(int peer, WireReader message, long nowNanos);
    }

    private enum Kind {
        NEGOTIATION,
        HEARTBEAT,
        STANDSTILL,
        GOODBYE,
        EXITING,
        FAILURE;

        static final List<Kind> ALL = List.of(values());
    }

    private static final int MAX_PACKETS_PER_TURN = 64;
    private static final long MAX_HEARTBEAT_INTERVAL_NANOS =
            Duration.ofSeconds(1).toNanos();

    /**
     * A pipe can break because its peer is shutting down for another's fault. The real cause gets this long to come.
     */
    private static final long BLAME_DELAY_NANOS = Duration.ofMillis(500).toNanos();

    private final Transport transport;
    private final long timeoutNanos;
    private final Listener listener;
    private final Progress progress;
    private final @Nullable Peer[] byRank;
    private final List<Peer> open = new ArrayList<>();
    private final List<Integer> departed = new ArrayList<>();
    private final WireWriter header = new WireWriter();
    private final WireWriter nothing = new WireWriter();
    private long nextHeartbeatNanos;

    private @Nullable JobFailedException suspicion;
    private long suspectedNanos;

    Peers(Transport transport, int size, Duration heartbeatTimeout, Listener listener, long nowNanos) {
        this.transport = transport;
        this.listener = listener;
        timeoutNanos = heartbeatTimeout.toNanos();
        byRank = new Peer[size];
        nextHeartbeatNanos = nowNanos;
        progress = new Progress(nowNanos);
    }

    Progress progress() {
        return progress;
    }

    long heartbeatIntervalNanos() {
        return Math.min(MAX_HEARTBEAT_INTERVAL_NANOS, timeoutNanos / 4);
    }

    /** Opens the control pipe to a rank, unless it is open. */
    void meet(int rank) {
        if (byRank[rank] == null) {
            Peer peer = new Peer(rank, new Mailbox(transport.open(rank, Transport.CONTROL_LANE)));
            byRank[rank] = peer;
            open.add(peer);
        }
    }

    /** Watches a rank that is known to be connected from now on, and not only from its first message. */
    void watch(int rank, long nowNanos) {
        meet(rank);
        requireNonNull(byRank[rank]).heard(nowNanos);
    }

    void send(int rank, int groupCode, WireWriter message) {
        requireNonNull(byRank[rank])
                .mailbox
                .send(header.clear().choice(Kind.NEGOTIATION).number(groupCode), message);
    }

    /** Sends what is queued and handles what has come. Returns whether anything moved. */
    boolean exchange(long nowNanos) {
        boolean moved = false;
        for (int i = 0; i < open.size(); i++) {
            moved |= open.get(i).exchange(nowNanos);
        }
        return moved;
    }

    /** Returns the ranks that have said goodbye. All that they sent before has been handled. */
    List<Integer> departed() {
        return departed;
    }

    /**
     * Checks a rank whose data is awaited but that sends no heartbeats: it has said goodbye, or has never been heard.
     * One never heard may just be behind, so it is lost only once the whole job has stood still for long enough that
     * its own watchers would have spoken, had they not finished.
     */
    void checkStillSending(int rank, long waitedNanos, long nowNanos) {
        Peer peer = requireNonNull(byRank[rank]);
        boolean neverCame = !peer.watched && nowNanos - progress.lastNanos() > 2 * timeoutNanos;
        if ((peer.left || neverCame) && waitedNanos > timeoutNanos) {
            throw Failures.silent(rank, timeoutNanos);
        }
    }

    /** Blames a rank for a broken pipe, unless a better cause comes soon. */
    void suspect(int rank, String reason, long nowNanos) {
        if (suspicion == null) {
            suspicion = Failures.lost(rank, reason);
            suspectedNanos = nowNanos;
        }
    }

    /** Sends heartbeats and checks deadlines. Call it after {@link #exchange}, lest our own pause look like theirs. */
    void tick(long nowNanos) {
        if (suspicion != null && nowNanos - suspectedNanos >= BLAME_DELAY_NANOS) {
            throw suspicion;
        }
        // Where every rank greets whoever calls it, a peer that has never spoken is not just busy with other things.
        Optional<int[]> callers = transport.callers();
        callers.ifPresent(ranks -> Arrays.stream(ranks).forEach(this::meet));
        boolean heartbeatDue = nowNanos - nextHeartbeatNanos >= 0;
        if (heartbeatDue) {
            nextHeartbeatNanos = nowNanos + heartbeatIntervalNanos();
        }
        for (Peer peer : open) {
            if (peer.isOverdue(callers.isPresent(), nowNanos)) {
                throw Failures.silent(peer.rank, timeoutNanos);
            }
            // A rank that has not answered may not be reading yet, and one greeting is enough to wait there.
            if (heartbeatDue
                    && !peer.left
                    && (peer.watched ? !peer.mailbox.hasUnsent() : peer.greetedNanos.isEmpty())) {
                peer.greetedNanos = OptionalLong.of(peer.greetedNanos.orElse(nowNanos));
                peer.mailbox.send(header.clear().choice(Kind.HEARTBEAT).number(progress.count()), nothing);
            }
        }
    }

    void reportStandstill(int rank, WireWriter report) {
        Peer peer = requireNonNull(byRank[rank]);
        if (!peer.left && !peer.mailbox.hasUnsent()) {
            peer.mailbox.send(header.clear().choice(Kind.STANDSTILL), report);
        }
    }

    /** Returns the latest time since which every peer has been heard from. */
    long allHeardAfterNanos(long nowNanos) {
        return nowNanos
                - open.stream()
                        .filter(peer -> peer.watched && !peer.left)
                        .mapToLong(peer -> nowNanos - peer.lastHeardNanos)
                        .max()
                        .orElse(0);
    }

    void sayGoodbye() {
        tellAll(header.clear().choice(Kind.GOODBYE));
    }

    void announce(JobFailedException failure) {
        tellAll(header.clear().choice(Kind.FAILURE).number(failure.rank()).text(Words.reason(failure)));
    }

    private void tellAll(WireWriter message) {
        open.stream().filter(peer -> !peer.left).forEach(peer -> peer.mailbox.send(message, nothing));
    }

    /** Says that this JVM is on its way out, so that the end of its pipes will be a goodbye and not a death. */
    void announceExit() {
        tellAll(header.clear().choice(Kind.EXITING));
    }

    /** Tells whether a message is waiting for room in a pipe that is in use. */
    boolean hasUnsent() {
        for (int i = 0; i < open.size(); i++) {
            if (open.get(i).isOwed()) {
                return true;
            }
        }
        return false;
    }

    /** After the last words: sends what is queued, and makes room for peers that are leaving too. */
    boolean drain() {
        boolean sent = false;
        for (Peer peer : open) {
            peer.mailbox.discardAll();
            sent |= peer.mailbox.flush();
        }
        return sent;
    }

    private final class Peer implements Consumer<WireReader> {
        private final int rank;
        private final Mailbox mailbox;
        private boolean watched;
        private OptionalLong greetedNanos = OptionalLong.empty();
        private boolean exiting;
        private boolean left;
        private long lastHeardNanos;
        private OptionalLong endedNanos = OptionalLong.empty();

        Peer(int rank, Mailbox mailbox) {
            this.rank = rank;
            this.mailbox = mailbox;
        }

        void heard(long nowNanos) {
            watched = true;
            lastHeardNanos = nowNanos;
        }

        /** A first answer gets twice the time, since it takes a new connection too. */
        boolean isOverdue(boolean mustAnswer, long nowNanos) {
            return !left
                    && (watched
                            ? nowNanos - lastHeardNanos > timeoutNanos
                            : mustAnswer && nowNanos - greetedNanos.orElse(nowNanos) > 2 * timeoutNanos);
        }

        boolean isOwed() {
            return !left && mailbox.owesPeer();
        }

        void leave() {
            left = true;
            departed.add(rank);
        }

        boolean exchange(long nowNanos) {
            // Read before the packets, so that none can slip in between the last of them and the end.
            String endReason = mailbox.endReason();
            boolean received = mailbox.hasPacket() && NoInline.call(Peer::receive, this, nowNanos);
            if (!received && endReason != null && !left) {
                // A rank never heard from may have finished and left before this pipe was ready for its goodbye.
                if (watched && !exiting) {
                    throw Failures.lost(rank, endReason);
                }
                // It may as well have gone for another's fault, which then gets time to come by way of others.
                endedNanos = OptionalLong.of(endedNanos.orElse(nowNanos));
                if (exiting || nowNanos - endedNanos.getAsLong() >= BLAME_DELAY_NANOS) {
                    leave();
                }
            }
            return mailbox.flush() || received;
        }

        private boolean receive(long nowNanos) {
            heard(nowNanos);
            try {
                for (int packets = 0; packets < MAX_PACKETS_PER_TURN && mailbox.hasPacket(); packets++) {
                    mailbox.receive(this);
                }
            } catch (MalformedMessageException e) {
                throw e.sentBy(rank);
            }
            return true;
        }

        @Override
        public void accept(WireReader message) {
            switch (message.choice(Kind.ALL)) {
                case NEGOTIATION ->
                    listener.negotiation(message.number(Integer.MAX_VALUE), rank, message, lastHeardNanos);
                case HEARTBEAT -> progress.hear(message.number(), lastHeardNanos);
                case STANDSTILL -> listener.standstill(rank, message, lastHeardNanos);
                case GOODBYE -> leave();
                case EXITING -> exiting = true;
                case FAILURE -> throw new JobFailedException(message.number(byRank.length - 1), message.text(), null);
            }
        }
    }
}
