package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.kernel.Reducers;
import io.github.horovod4j.internal.negotiation.Members;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.transport.Transport;
import io.github.horovod4j.internal.wire.WireReader;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/**
 * All of a rank's background work, as a step that never blocks. It has no thread and reads no clock: a {@link Driver}
 * steps it, one thread at a time. The methods that hand it work or ask for its outcome may be called by any thread.
 */
final class Engine {
    /** What every group of a rank shares. */
    record Parts(int rank, Settings settings, Transport transport, Peers peers, Reducers reducers) {}

    /** How the job ended on this rank. */
    record Outcome(JobFailedException failure, boolean orderly) {}

    private static final long MAX_TICK_NANOS = Duration.ofMillis(250).toNanos();

    /** Peers hear of the first calls of a long burst while the rest are still being taken. */
    private static final int MAX_SUBMISSIONS_PER_STEP = 1024;

    private final Parts parts;
    private final Transport transport;
    private final Peers peers;
    private final List<Group> groups = new ArrayList<>();
    private final Queue<Request> submissions = new ConcurrentLinkedQueue<>();
    private final Queue<Runnable> commands = new ConcurrentLinkedQueue<>();
    private final Group world;
    private final long tickNanos;
    private long nextTickNanos;
    private @Nullable Runnable whenFlushed;
    private volatile @Nullable Outcome outcome;

    Engine(int rank, int size, Settings settings, Transport transport, long nowNanos) {
        this.transport = transport;
        peers = new Peers(transport, size, settings.get(SettingTable.HEARTBEAT_TIMEOUT), nowNanos, this::received);
        parts = new Parts(rank, settings, transport, peers, new Reducers());
        tickNanos = Math.min(MAX_TICK_NANOS, peers.heartbeatIntervalNanos());
        nextTickNanos = nowNanos;
        world = new Group(0, Members.all(size), parts, nowNanos);
        groups.add(world);
        for (int neighbour : world.neighbours()) {
            peers.watch(neighbour, nowNanos);
        }
    }

    Group world() {
        return world;
    }

    void submit(Request request) {
        submissions.add(request);
        // The job may have ended just before, with nobody left to take the request.
        Outcome ended = outcome;
        if (ended != null) {
            submissions.clear();
            request.endUnlessDone(ended.failure);
        }
    }

    void abort(JobFailedException cause) {
        commands.add(() -> end(new Outcome(cause, false)));
    }

    /** Says goodbye, or fails the job if that would leave an operation half done. */
    void close() {
        commands.add(() -> {
            Optional<Request> pending =
                    groups.stream().flatMap(group -> group.pending().stream()).findFirst();
            end(
                    pending.isPresent()
                            ? new Outcome(
                                    Failures.closedWhilePending(
                                            parts.rank, pending.get().name()),
                                    false)
                            : new Outcome(Failures.closed(parts.rank), true));
        });
    }

    /** Warns the peers that the JVM is exiting, and runs {@code sent} once that is on its way. The job goes on. */
    void announceExit(Runnable sent) {
        commands.add(() -> {
            peers.announceExit();
            whenFlushed = sent;
        });
    }

    @Nullable
    Outcome outcome() {
        return outcome;
    }

    boolean hasQueuedWork() {
        return !submissions.isEmpty() || !commands.isEmpty();
    }

    /** Tells whether a call of this rank is under way, or a message is waiting for room. */
    boolean isBusy() {
        for (int i = 0; i < groups.size(); i++) {
            if (groups.get(i).isBusy()) {
                return true;
            }
        }
        return peers.hasUnsent();
    }

    /** Does what can be done now, and returns whether that was anything. */
    boolean step(long nowNanos) {
        if (outcome != null) {
            return false;
        }
        try {
            transport.poll();
            return advance(nowNanos);
        } catch (JobFailedException failure) {
            end(new Outcome(failure, false));
        } catch (RuntimeException | Error fault) {
            crash(fault);
        }
        return true;
    }

    /** Ends the job for a fault of the library or the JVM, so that it is reported and nobody waits. */
    void crash(Throwable fault) {
        end(new Outcome(Failures.internal(parts.rank, fault), false));
    }

    /** Counts the calls that have ended so far. */
    long endedCalls() {
        long count = 0;
        for (int i = 0; i < groups.size(); i++) {
            count += groups.get(i).endedCalls();
        }
        return count;
    }

    private boolean advance(long nowNanos) {
        boolean moved = takeSubmissions(nowNanos);
        moved |= peers.exchange(nowNanos);
        for (int i = 0; i < groups.size(); i++) {
            moved |= groups.get(i).advance(nowNanos);
        }
        for (int i = 0; i < peers.departed().size(); i++) {
            int departed = peers.departed().get(i);
            groups.forEach(group -> group.checkNotStrandedBy(departed));
        }
        if (nowNanos - nextTickNanos >= 0) {
            nextTickNanos = nowNanos + tickNanos;
            peers.tick(nowNanos);
            groups.forEach(group -> group.tick(nowNanos));
        }
        if (whenFlushed != null && !peers.hasUnsent()) {
            whenFlushed.run();
            whenFlushed = null;
        }
        Runnable command = commands.poll();
        if (command != null) {
            // Calls made before the command come first: a refusal must be sent before the goodbye that follows it.
            while (takeSubmissions(nowNanos)) {
                groups.forEach(group -> group.advance(nowNanos));
            }
            command.run();
        }
        return moved || command != null;
    }

    private boolean takeSubmissions(long nowNanos) {
        for (int taken = 0; taken < MAX_SUBMISSIONS_PER_STEP; taken++) {
            Request request = submissions.poll();
            if (request == null) {
                return taken > 0;
            }
            request.group().submit(request, nowNanos);
        }
        return true;
    }

    private void received(int groupId, int peer, WireReader message, long nowNanos) {
        groups.get(groupId).receive(peer, message, nowNanos);
    }

    /** Returns how long nothing needs doing, unless a peer or a caller brings something. */
    long nanosUntilDue(long nowNanos) {
        long nanos = nextTickNanos - nowNanos;
        for (Group group : groups) {
            nanos = Math.min(nanos, group.nanosUntilNextOrder(nowNanos));
        }
        return Math.max(0, nanos);
    }

    /** Peers are told before the callers, who may exit as soon as they know. */
    private void end(Outcome how) {
        if (outcome != null) {
            return;
        }
        try {
            if (how.orderly) {
                peers.sayGoodbye();
            } else {
                peers.announce(how.failure);
                transport.returnLoans();
            }
        } finally {
            outcome = how;
            groups.forEach(group -> group.pending().forEach(request -> request.endUnlessDone(how.failure)));
            submissions.clear();
        }
    }

    /** Once the job has ended: sends on the last words, and returns whether any moved. */
    boolean drain() {
        transport.poll();
        return peers.drain();
    }

    boolean isDrained() {
        return !peers.hasUnsent();
    }
}
