package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.bootstrap.membership.Placement;
import io.github.horovod4j.internal.jit.NoInline;
import io.github.horovod4j.internal.kernel.Reducers;
import io.github.horovod4j.internal.negotiation.Members;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.trace.Recorder;
import io.github.horovod4j.internal.transport.Transport;
import io.github.horovod4j.internal.transport.wire.WireReader;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * All of a rank's background work, as a step that never blocks. It has no thread and is told the time: a {@link Driver}
 * steps it, one thread at a time. The methods that hand it work or ask for its outcome may be called by any thread.
 */
final class Engine implements Peers.Listener {
    /** How the job ended on this rank. */
    record Outcome(JobFailedException failure, boolean orderly) {}

    private static final long MAX_TICK_NANOS = Duration.ofMillis(250).toNanos();

    private final RankContext context;
    private final Transport transport;
    private final Peers peers;
    private final Groups registry;
    private final List<Group> groups;
    private final Submissions submissions = new Submissions();
    private final ObjLongConsumer<Request> taker = this::take;
    private final Queue<LongConsumer> commands = new ConcurrentLinkedQueue<>();
    private final Scope world;
    private final DeadlockWatch deadlocks;
    private final Services services;
    private final long tickNanos;
    private long nextTickNanos;
    private int departuresSeen;
    private @Nullable Runnable whenFlushed;
    private volatile @Nullable Outcome outcome;

    Engine(Placement placement, Settings settings, Transport transport, Executor errands, LongSupplier clock) {
        int size = placement.size();
        long nowNanos = clock.getAsLong();
        this.transport = transport;
        peers = new Peers(transport, size, settings.get(SettingTable.HEARTBEAT_TIMEOUT), this, nowNanos);
        registry = new Groups(peers);
        groups = registry.all();

        context = new RankContext(
                placement,
                settings,
                transport,
                peers,
                new Reducers(),
                errands,
                new Callers(),
                new InFlight(),
                new RankContext.Tally(),
                new Recorder(size),
                clock);
        deadlocks = new DeadlockWatch(context, size);
        services = new Services(context);
        tickNanos = Math.min(MAX_TICK_NANOS, peers.heartbeatIntervalNanos());
        nextTickNanos = nowNanos;
        world = new Scope(Scope.WORLD, 0, Members.all(size), context);
        Group everyone = world.group(Job.UNNAMED);
        registry.attach(everyone, nowNanos);
        for (int neighbour : everyone.neighbours()) {
            peers.watch(neighbour, nowNanos);
        }
    }

    RankContext context() {
        return context;
    }

    Scope world() {
        return world;
    }

    Services services() {
        return services;
    }

    void attach(Group group) {
        commands.add(nowNanos -> registry.attach(group, nowNanos));
    }

    void retire(int scope) {
        commands.add(nowNanos -> registry.retire(scope));
    }

    void submit(Request request) {
        context.tally().pending.incrementAndGet();
        submissions.add(request);
        // The job may have ended just before, with nobody left to take the request.
        Outcome ended = outcome;
        if (ended != null) {
            submissions.failUnclaimed(ended.failure);
        }
    }

    void abort(JobFailedException cause) {
        commands.add(nowNanos -> end(new Outcome(cause, false)));
    }

    /** Says goodbye, or fails the job if that would leave an operation half done. */
    void close() {
        commands.add(nowNanos -> {
            Optional<JobFailedException> failure = context.inFlight()
                    .accepted()
                    .findFirst()
                    .map(request -> Failures.closedWhilePending(context.rank(), request.name()))
                    .or(() -> services.anyName().map(name -> Failures.leftWhileOpen(context.rank(), name)));
            end(new Outcome(failure.orElseGet(() -> Failures.closed(context.rank())), failure.isEmpty()));
        });
    }

    /** Warns the peers that the JVM is exiting, and runs {@code sent} once that is on its way. The job goes on. */
    void announceExit(Runnable sent) {
        commands.add(nowNanos -> {
            peers.announceExit();
            whenFlushed = sent;
        });
    }

    @Nullable
    Outcome outcome() {
        return outcome;
    }

    boolean hasQueuedWork() {
        return submissions.hasUnclaimed() || !commands.isEmpty();
    }

    /** Tells whether a call of this rank is under way, a message is waiting for room, or a peer may need serving. */
    boolean isBusy() {
        return context.tally().started != context.tally().ended || peers.hasUnsent() || !services.isEmpty();
    }

    boolean hasDataToMove() {
        for (int i = 0; i < groups.size(); i++) {
            if (groups.get(i).hasDataToMove()) {
                return true;
            }
        }
        return !services.isEmpty() && services.hasDataToMove();
    }

    /** Does what can be done now, and returns whether that was anything. */
    boolean step(long nowNanos) {
        if (outcome != null) {
            return false;
        }
        try {
            return NoInline.call(Engine::advance, this, nowNanos);
        } catch (JobFailedException failure) {
            end(new Outcome(failure, false));
        } catch (RuntimeException | Error fault) {
            crash(fault);
        }
        return true;
    }

    /** Ends the job for a fault of the library or the JVM, so that it is reported and nobody waits. */
    void crash(Throwable fault) {
        end(new Outcome(Failures.internal(context.rank(), fault), false));
    }

    /** Counts the calls that have been submitted and have not ended. Any thread may ask. */
    long pendingCalls() {
        return outcome == null ? context.tally().pending.get() : 0;
    }

    /** Counts the calls that have ended so far. */
    long endedCalls() {
        return context.tally().ended;
    }

    private boolean advance(long nowNanos) {
        transport.poll();
        boolean moved = submissions.hasUnclaimed() && NoInline.call(Engine::takeSubmissions, this, nowNanos);
        moved |= peers.exchange(nowNanos);
        for (int i = 0; i < groups.size(); i++) {
            moved |= groups.get(i).advance(nowNanos);
        }
        moved |= !services.isEmpty() && NoInline.call(Services::step, services, nowNanos);
        boolean choresDue = nowNanos - nextTickNanos >= 0
                || peers.departed().size() > departuresSeen
                || whenFlushed != null
                || !commands.isEmpty();
        return (choresDue && NoInline.call(Engine::doChores, this, nowNanos)) || moved;
    }

    /** Does all that is rare: deadlines, departures and commands. */
    private boolean doChores(long nowNanos) {
        boolean tickDue = nowNanos - nextTickNanos >= 0;
        if (tickDue || peers.departed().size() > departuresSeen) {
            departuresSeen = peers.departed().size();
            peers.departed().forEach(departed -> groups.forEach(group -> group.checkNotStrandedBy(departed)));
        }
        if (tickDue) {
            peers.progress().noteEndedCalls(endedCalls(), nowNanos);
            peers.tick(nowNanos);
            groups.forEach(group -> group.tick(nowNanos));
            services.tick(nowNanos);
            deadlocks.tick(groups, nowNanos);
            context.recorder().tick(nowNanos);
            // With very many calls pending a tick is slow, and must leave time for them.
            nextTickNanos = context.clock().getAsLong() + tickNanos;
        }
        if (whenFlushed != null && !peers.hasUnsent()) {
            whenFlushed.run();
            whenFlushed = null;
        }
        LongConsumer command = commands.poll();
        if (command != null) {
            // Calls made before the command come first: a refusal must be sent before the goodbye that follows it.
            if (takeSubmissions(nowNanos)) {
                groups.forEach(group -> group.advance(nowNanos));
            }
            command.accept(nowNanos);
        }
        return command != null;
    }

    private boolean takeSubmissions(long nowNanos) {
        return submissions.drain(taker, nowNanos);
    }

    private void take(Request request, long nowNanos) {
        context.inFlight().add(request);
        registry.attach(request.group(), nowNanos);
        request.group().submit(request, nowNanos);
    }

    @Override
    public void negotiation(int groupCode, int peer, WireReader message, long nowNanos) {
        registry.deliver(groupCode, peer, message, nowNanos);
    }

    @Override
    public void standstill(int peer, WireReader message, long nowNanos) {
        deadlocks.received(peer, message, nowNanos);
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
        InFlight pending = context.inFlight();
        try {
            submissions.drain((request, unused) -> pending.add(request), 0);
            if (how.orderly) {
                peers.sayGoodbye();
            } else {
                peers.announce(how.failure);
                transport.returnLoans();
                context.recorder()
                        .failed(
                                how.failure,
                                pending.accepted().map(Request::span).toList(),
                                context.clock().getAsLong());
            }
        } finally {
            outcome = how;
            pending.failAll(how.failure);
            submissions.failUnclaimed(how.failure);
            services.fail(how.failure);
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
