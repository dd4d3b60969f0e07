package io.github.horovod4j.internal.health;

import io.github.horovod4j.internal.controller.ControlPipe;
import io.github.horovod4j.internal.controller.ControlPipes;
import io.github.horovod4j.internal.controller.ControlPipes.Kind;
import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.internal.transport.Transport;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * Finds out whether the ranks that this one talks to are still there, and whether the job is getting on.
 *
 * <p>A rank says why before it closes a control pipe: goodbye, or the job's first failure. A control pipe that ends
 * without either is a death. Each rank passes a failure on to all its peers, so it reaches the whole job. Methods throw
 * {@link JobFailure} when they learn of one.
 */
public final class HeartbeatMonitor {
    private static final long MAX_INTERVAL_NANOS = Duration.ofSeconds(1).toNanos();

    /**
     * A pipe can break because its peer is shutting down for another's fault. The real cause gets this long to come.
     */
    private static final long CAUSE_DELAY_NANOS = Duration.ofMillis(500).toNanos();

    private final ControlPipes pipes;
    private final Transport transport;
    private final int size;
    private final long timeoutNanos;
    private final List<Integer> departed = new ArrayList<>();
    private final BitSet exiting = new BitSet();
    private final Map<Integer, Long> greetedNanosByRank = new HashMap<>();
    private final Map<Integer, Long> endedNanosByRank = new HashMap<>();
    private long nextHeartbeatNanos;
    private @Nullable JobFailure suspicion;
    private long suspectedNanos;

    /** Rises whenever any rank ends calls or moves data. Heartbeats spread the highest value through the job. */
    private long progress;

    private long lastProgressNanos;

    public HeartbeatMonitor(ControlPipes pipes, Transport transport, int size, Duration timeout, long nowNanos) {
        this.pipes = pipes;
        this.transport = transport;
        this.size = size;
        timeoutNanos = timeout.toNanos();
        nextHeartbeatNanos = nowNanos;
        lastProgressNanos = nowNanos;
    }

    public long intervalNanos() {
        return Math.min(MAX_INTERVAL_NANOS, timeoutNanos / 4);
    }

    /** Returns the ranks that have said goodbye. */
    public List<Integer> departed() {
        return departed;
    }

    /** Notes that this rank is getting on with its work. */
    public void noteProgress(long nowNanos) {
        progress++;
        lastProgressNanos = nowNanos;
    }

    /** Returns when this rank last learnt that any rank was getting on. */
    public long lastProgressNanos() {
        return lastProgressNanos;
    }

    public void receive(Kind kind, int peer, WireReader message, long nowNanos) {
        switch (kind) {
            case HEARTBEAT -> {
                long heard = message.number();
                lastProgressNanos = heard > progress ? nowNanos : lastProgressNanos;
                progress = Math.max(progress, heard);
            }
            case GOODBYE -> leave(peer);
            case EXITING -> exiting.set(peer);
            case FAILURE -> throw JobFailure.read(message, size);
            default -> throw new IllegalArgumentException(kind + " is not about a peer's health");
        }
    }

    public void ended(int peer, String reason, long nowNanos) {
        // A rank never heard from may have finished and left before this pipe was ready for its goodbye.
        if (pipes.to(peer).lastHeardNanos().isPresent() && !exiting.get(peer)) {
            throw JobFailure.lost(peer, reason);
        }
        // It may as well have gone for another's fault, which then gets time to come by way of others.
        if (exiting.get(peer)
                || nowNanos - endedNanosByRank.computeIfAbsent(peer, first -> nowNanos) >= CAUSE_DELAY_NANOS) {
            leave(peer);
        }
    }

    private void leave(int peer) {
        pipes.to(peer).hasLeft = true;
        departed.add(peer);
    }

    /**
     * Checks a rank whose data is awaited but that sends no heartbeats: it has said goodbye, or has never been heard.
     * One never heard may just be behind, so it is lost only once the whole job has stood still for long enough that
     * its own watchers would have spoken, had they not finished.
     */
    public void checkStillSending(int rank, long waitedNanos, long nowNanos) {
        ControlPipe pipe = pipes.to(rank);
        boolean neverCame = pipe.lastHeardNanos().isEmpty() && nowNanos - lastProgressNanos > 2 * timeoutNanos;
        if ((pipe.hasLeft || neverCame) && waitedNanos > timeoutNanos) {
            throw JobFailure.silent(rank, timeoutNanos);
        }
    }

    /** Names a rank if its pipe has broken, unless a better cause comes soon. */
    public void checkPipe(int rank, Pipe pipe, long nowNanos) {
        String reason = pipe.endReason();
        if (reason != null && suspicion == null) {
            suspicion = JobFailure.lost(rank, reason);
            suspectedNanos = nowNanos;
        }
    }

    /** Sends heartbeats and checks deadlines. Read the pipes first, lest our own pause look like theirs. */
    public void tick(long nowNanos) {
        if (suspicion != null && nowNanos - suspectedNanos >= CAUSE_DELAY_NANOS) {
            throw suspicion;
        }
        // Where every rank greets whoever calls it, a peer that has never spoken is not just busy with other things.
        Optional<int[]> callers = transport.callers();
        callers.ifPresent(ranks -> Arrays.stream(ranks).forEach(pipes::to));
        boolean heartbeatIsDue = nowNanos - nextHeartbeatNanos >= 0;
        if (heartbeatIsDue) {
            nextHeartbeatNanos = nowNanos + intervalNanos();
        }
        for (ControlPipe pipe : pipes.open()) {
            if (pipe.hasLeft) {
                continue;
            }
            OptionalLong heardNanos = pipe.lastHeardNanos();
            // A first answer gets twice the time, since it takes a new connection too.
            if (heardNanos.isPresent()
                    ? nowNanos - heardNanos.getAsLong() > timeoutNanos
                    : callers.isPresent()
                            && nowNanos - greetedNanosByRank.getOrDefault(pipe.peer, nowNanos) > 2 * timeoutNanos) {
                throw JobFailure.silent(pipe.peer, timeoutNanos);
            }
            // A rank that has not answered may not be reading yet, and one greeting is enough to wait there.
            if (heartbeatIsDue
                    && (heardNanos.isPresent()
                            ? !pipe.hasUnsent()
                            : greetedNanosByRank.putIfAbsent(pipe.peer, nowNanos) == null)) {
                pipes.send(pipe.peer, Kind.HEARTBEAT, new WireWriter().number(progress));
            }
        }
    }

    /** Returns the latest time since which every peer has been heard from. */
    long allHeardAfterNanos(long nowNanos) {
        return nowNanos
                - pipes.open().stream()
                        .filter(pipe -> !pipe.hasLeft)
                        .mapToLong(pipe -> nowNanos - pipe.lastHeardNanos().orElse(nowNanos))
                        .max()
                        .orElse(0);
    }

    /** Tells the peers how the job has ended here. */
    public void announce(JobFailure end) {
        boolean isOrderly = end.kind() == JobFailure.Kind.CLOSED;
        tellAll(isOrderly ? Kind.GOODBYE : Kind.FAILURE, isOrderly ? new WireWriter() : end.write());
    }

    /** Says that this JVM is on its way out, so that the end of its pipes will be a goodbye and not a death. */
    public void announceExit() {
        tellAll(Kind.EXITING, new WireWriter());
    }

    private void tellAll(Kind kind, WireWriter message) {
        pipes.open().stream().filter(pipe -> !pipe.hasLeft).forEach(pipe -> pipes.send(pipe.peer, kind, message));
    }
}
