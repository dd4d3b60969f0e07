package io.github.horovod4j.internal.health;

import io.github.horovod4j.internal.controller.ControlPipe;
import io.github.horovod4j.internal.controller.ControlPipes;
import io.github.horovod4j.internal.controller.ControlPipes.Kind;
import io.github.horovod4j.internal.controller.Wait;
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
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Finds out whether the ranks that this one talks to are still there, and whether the job is getting on.
 *
 * <p>A rank says why before it closes a control pipe: goodbye, or the job's first failure. A control pipe that ends
 * without either is a death. Each rank passes a failure on to all its peers, so it reaches the whole job. Methods throw
 * {@link JobFailure} when they learn of one.
 *
 * <p>Time for which this rank was itself paused, as by a long collection or a suspended job, counts against no other.
 */
public final class HeartbeatMonitor {
    private static final long MAX_INTERVAL_NANOS = Duration.ofSeconds(1).toNanos();

    /**
     * A pipe can break because its peer is shutting down for another's fault. The real cause gets this long to come.
     */
    private static final long CAUSE_DELAY_NANOS = Duration.ofMillis(500).toNanos();

    private final ControlPipes pipes;
    private final Transport transport;
    private final int rank;
    private final int size;
    private final LongSupplier clock;
    private final long timeoutNanos;
    private final List<Integer> departed = new ArrayList<>();
    private final BitSet exiting = new BitSet();

    /** The peers that were paused with this rank, and so have not given it up. */
    private final BitSet pausedToo = new BitSet();

    private final Map<Integer, Long> endedNanosByRank = new HashMap<>();
    private long nextHeartbeatNanos;
    private @Nullable JobFailure suspicion;
    private long suspicionDueNanos;
    private long awakeNanos;
    private long resumedNanos;

    /** How long this rank sent no heartbeat before it last resumed. */
    private long ownSilenceNanos;

    /** Rises whenever any rank ends calls or moves data. Heartbeats spread the highest value through the job. */
    private long progress;

    private long lastProgressNanos;

    public HeartbeatMonitor(
            ControlPipes pipes, Transport transport, int rank, int size, Duration timeout, LongSupplier clock) {
        this.pipes = pipes;
        this.transport = transport;
        this.rank = rank;
        this.size = size;
        this.clock = clock;
        timeoutNanos = timeout.toNanos();
        awakeNanos = clock.getAsLong();
        resumedNanos = awakeNanos;
        nextHeartbeatNanos = awakeNanos;
        lastProgressNanos = awakeNanos;
    }

    /** Returns how long a failure may take to reach a peer on a slow link. */
    public long slowestMessageNanos() {
        return Math.max(2 * CAUSE_DELAY_NANOS, Math.min(timeoutNanos / 2, 10 * CAUSE_DELAY_NANOS));
    }

    public long timeoutNanos() {
        return timeoutNanos;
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
                long peersSilenceNanos = message.number();
                if (peersSilenceNanos > 0 && recentSilenceNanos() - peersSilenceNanos <= timeoutNanos) {
                    pausedToo.set(peer);
                }
            }
            case GOODBYE -> leave(peer, nowNanos);
            case EXITING -> exiting.set(peer);
            case FAILURE -> throw JobFailure.read(message, size);
            default -> throw new IllegalArgumentException(kind + " is not about a peer's health");
        }
    }

    public void ended(int peer, String reason, long nowNanos) {
        // A rank never heard from may have finished and left before this pipe was ready for its goodbye.
        if (pipes.to(peer).isHeard && !exiting.get(peer)) {
            boolean wasGivenUp = recentSilenceNanos() > timeoutNanos && !pausedToo.get(peer);
            throw wasGivenUp ? JobFailure.paused(rank, ownSilenceNanos) : JobFailure.lost(peer, reason);
        }
        // It may as well have gone for another's fault, which then gets time to come by way of others.
        if (exiting.get(peer)
                || nowNanos - endedNanosByRank.computeIfAbsent(peer, first -> nowNanos) >= CAUSE_DELAY_NANOS) {
            leave(peer, nowNanos);
        }
    }

    private void leave(int peer, long nowNanos) {
        pipes.to(peer).silentSinceNanos = nowNanos;
        pipes.to(peer).hasLeft = true;
        departed.add(peer);
    }

    /**
     * Checks a rank whose data is awaited but that sends no heartbeats: it has said goodbye, or has never been heard.
     * One never heard may just be behind, so it is lost only once the whole job has stood still for long enough that
     * its own watchers would have spoken, had they not finished.
     */
    public void checkStillSending(int peer, long waitsSinceNanos, long nowNanos) {
        ControlPipe pipe = pipes.to(peer);
        long awakeForNanos = nowNanos - resumedNanos;
        boolean neverCame = !pipe.isHeard && Math.min(awakeForNanos, nowNanos - lastProgressNanos) > 2 * timeoutNanos;
        // What a rank sent just before its goodbye may still be on its way.
        boolean isGone = pipe.hasLeft && nowNanos - pipe.silentSinceNanos > timeoutNanos;
        if ((isGone || neverCame) && Math.min(awakeForNanos, nowNanos - waitsSinceNanos) > timeoutNanos) {
            throw JobFailure.silent(peer, timeoutNanos);
        }
    }

    /** Names a rank if its data pipe has broken, unless a better cause comes soon. */
    public void checkPipe(int peer, Pipe pipe, long nowNanos) {
        String reason = pipe.endReason();
        if (reason != null && suspicion == null) {
            suspicion = JobFailure.lost(peer, reason);
            suspicionDueNanos = nowNanos + slowestMessageNanos();
        }
    }

    /** Returns for how long this rank was silent, if it has just resumed, and else 0. */
    private long recentSilenceNanos() {
        // The pause may have come within this step, whose time is then old.
        noticePause(clock.getAsLong());
        return awakeNanos - resumedNanos < slowestMessageNanos() ? ownSilenceNanos : 0;
    }

    private void noticePause(long nowNanos) {
        long gapNanos = nowNanos - awakeNanos;
        if (gapNanos > timeoutNanos / 2) {
            resumedNanos = nowNanos;
            pausedToo.clear();
            ownSilenceNanos = nowNanos - nextHeartbeatNanos + intervalNanos();
            for (ControlPipe pipe : pipes.open()) {
                pipe.silentSinceNanos += Math.min(gapNanos, nowNanos - pipe.silentSinceNanos);
            }
        }
        awakeNanos += Math.max(0, gapNanos);
    }

    /** Starts a wait's clock again if this rank has been paused for a good part of it. */
    public Wait sinceResuming(Wait wait) {
        return ownSilenceNanos > 0 ? wait.notBefore(resumedNanos) : wait;
    }

    /** Sends heartbeats and checks deadlines. */
    public void tick(long nowNanos) {
        noticePause(nowNanos);
        if (suspicion != null && nowNanos - suspicionDueNanos >= 0) {
            throw suspicion;
        }
        // Where every rank greets whoever calls it, a peer that has never spoken is not just busy with other things.
        Optional<int[]> callers = transport.callers();
        callers.ifPresent(ranks -> Arrays.stream(ranks).forEach(pipes::to));
        WireWriter heartbeat = new WireWriter().number(progress).number(recentSilenceNanos());
        boolean heartbeatIsDue = nowNanos - nextHeartbeatNanos >= 0;
        if (heartbeatIsDue) {
            nextHeartbeatNanos = nowNanos + intervalNanos();
        }
        for (ControlPipe pipe : pipes.open()) {
            if (pipe.hasLeft) {
                continue;
            }
            long silentNanos = nowNanos - pipe.silentSinceNanos;
            // A first answer gets twice the time, since it takes a new connection too.
            if (pipe.isHeard
                    ? silentNanos > timeoutNanos
                    : pipe.isGreeted && callers.isPresent() && silentNanos > 2 * timeoutNanos) {
                throw JobFailure.silent(pipe.peer, timeoutNanos);
            }
            // A rank that has not answered may not be reading yet, and one greeting is enough to wait there.
            if (heartbeatIsDue && (pipe.isHeard ? !pipe.hasUnsent() : !pipe.isGreeted)) {
                pipes.send(pipe.peer, Kind.HEARTBEAT, heartbeat);
                pipe.isGreeted = true;
                pipe.silentSinceNanos = pipe.isHeard ? pipe.silentSinceNanos : nowNanos;
            }
        }
    }

    /** Tells the peers how the job has ended here. A failure makes all that waits to be sent pointless. */
    public void announce(JobFailure end) {
        if (end.kind() == JobFailure.Kind.CLOSED) {
            tellAll(Kind.GOODBYE, new WireWriter());
            return;
        }
        pipes.open().forEach(ControlPipe::dropUnsent);
        tellAll(Kind.FAILURE, end.write());
        // A rank that is lost is told if it can be, but not waited for.
        for (ControlPipe pipe : pipes.open()) {
            pipe.hasLeft |= end.kind() == JobFailure.Kind.LOST
                    && pipe.peer == end.exception().rank();
        }
    }

    /** Says that this JVM is on its way out, so that the end of its pipes will be a goodbye and not a death. */
    public void announceExit() {
        tellAll(Kind.EXITING, new WireWriter());
    }

    private void tellAll(Kind kind, WireWriter message) {
        pipes.open().stream().filter(pipe -> !pipe.hasLeft).forEach(pipe -> pipes.send(pipe.peer, kind, message));
    }
}
