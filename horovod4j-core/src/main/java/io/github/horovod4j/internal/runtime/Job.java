package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.config.Backend;
import io.github.horovod4j.diagnostics.Statistics;
import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.bootstrap.membership.Placement;
import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.internal.negotiation.Collective;
import io.github.horovod4j.internal.negotiation.Signature;
import io.github.horovod4j.internal.negotiation.Topic;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.trace.Outlets;
import io.github.horovod4j.internal.transport.Transport;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** One rank's running job: the thread-safe face of the runtime. */
public final class Job {
    public static final int MAX_NAME_CHARS = 1024;

    /** The name of calls that pair up by order. */
    public static final String UNNAMED = "";

    static final String JOIN = Words.ownName("join()");

    private final Placement placement;
    private final Engine engine;
    private final Driver driver;
    private final Backend backend;
    private final Waiter waiter;
    private final ExitNotice exitNotice;
    private final Outlets outlets;
    private final int maxPendingCalls;
    private final Scopes scopes;
    private final Callers callers;
    private volatile boolean closed;

    private Job(Placement placement, Settings settings, Transport transport, Pinning pinning, int cores) {
        this.placement = placement;
        backend = transport.backend();
        maxPendingCalls = settings.get(SettingTable.MAX_PENDING_CALLS);
        Executor helpers = Worker.forErrands(pinning);
        Executor errands = task -> helpers.execute(() -> {
            task.run();
            summon();
        });
        engine = new Engine(placement, settings, transport, errands, System::nanoTime);
        outlets = new Outlets(placement.rank(), backend, settings, this::statistics);
        engine.context().recorder().reportTo(outlets);
        driver = new Driver(
                engine,
                outlets::wantsArrivals,
                transport,
                pinning,
                new Backoff(placement.localSize() > cores),
                settings.get(SettingTable.HEARTBEAT_TIMEOUT));
        exitNotice = new ExitNotice(engine, driver, outlets::flush);
        scopes = new Scopes(this, engine);
        callers = engine.context().callers();
        waiter = new Waiter(driver, callers, Worker.forCallbacks(pinning), this::abort);
    }

    /** Starts the coordinator on a transport that can reach every rank. The job closes the transport.
     *
     * @param cores how many this process may run on
     */
    public static Job start(Placement placement, Settings settings, Transport transport, Pinning pinning, int cores) {
        Job job = new Job(placement, settings, transport, pinning, cores);
        job.driver.start();
        job.exitNotice.arm();
        try {
            job.outlets.open();
        } catch (RuntimeException badSetting) {
            job.abort(badSetting);
            job.close();
            throw badSetting;
        }
        return job;
    }

    public Placement placement() {
        return placement;
    }

    public Backend backend() {
        return backend;
    }

    public Settings settings() {
        return engine.context().settings();
    }

    public Scopes scopes() {
        return scopes;
    }

    public Statistics statistics() {
        return engine.context().recorder().statistics(engine.pendingCalls());
    }

    public void startTimeline(Path file) {
        checkRunning();
        outlets.startTimeline(file);
        summon();
    }

    public void stopTimeline() {
        outlets.stopTimeline();
    }

    public Waiter waiter() {
        return waiter;
    }

    void summon() {
        driver.summon();
    }

    /**
     * Hands a call to the engine. A blocking caller must {@link Waiter#await} it next, which is what gets it going.
     *
     * @throws OperationFailedException if a call of that name is pending, or too many are
     */
    public Request submit(Group group, Topic topic, Operands operands, boolean blocking) {
        checkRunning();
        String name = topic.name();
        if (engine.pendingCalls() >= maxPendingCalls) {
            throw refuse(
                    group,
                    name,
                    maxPendingCalls + " calls are pending there. Await some first, or raise "
                            + SettingTable.MAX_PENDING_CALLS.name(),
                    null);
        }
        Request request = new Request(group, topic, operands, blocking);
        if (!group.claimName(request)) {
            throw refuse(
                    group,
                    name,
                    name.equals(UNNAMED)
                            ? "another thread is in an unnamed call. Give concurrent calls names"
                            : "a call of that name is still pending. Await it first, or use another name",
                    null);
        }
        engine.submit(request);
        if (!blocking) {
            waiter.keepPace(request, engine.pendingCalls());
        }
        return request;
    }

    /** Waits until all ranks of the group have made the same unnamed call, which has no tensor. */
    public void agree(Group group, Collective collective, String label) {
        waiter.await(submit(group, group.topic(UNNAMED, Signature.bare(collective, label)), Operands.NONE, true));
    }

    /** Joins in every communicator that this rank belongs to, and returns the last rank of the job to join. */
    public int join() {
        checkRunning();
        List<Request> joins = new ArrayList<>();
        try {
            scopes.ownGroups().forEach(group -> joins.add(claimJoin(group)));
        } catch (OperationFailedException refusal) {
            joins.forEach(join -> join.group().releaseName(join));
            throw refusal;
        }
        joins.forEach(engine::submit);
        joins.forEach(waiter::await);
        return (int) joins.get(0).input(0).bits(0);
    }

    private Request claimJoin(Group group) {
        Operands lastRank = Operands.inPlace(List.of(BufferMemory.of(new long[1])));
        Request request = new Request(group, JOIN, Signature.bare(Collective.JOIN, ""), lastRank, false);
        if (!group.claimName(request)) {
            throw Failures.refused(placement.rank(), JOIN, "another thread is in join()", null);
        }
        return request;
    }

    /**
     * Returns the error for a call that cannot run. The call still takes its turn and fails the other ranks' matching
     * calls; otherwise this rank's next call of that name would silently pair with those.
     */
    public OperationFailedException refuse(Group group, String name, String why, @Nullable Throwable cause) {
        if (engine.pendingCalls() >= 2L * maxPendingCalls) {
            abort(new IllegalStateException("its refused calls pile up, and no other rank matches them"));
        }
        checkRunning();
        engine.submit(new Request(group, name, Signature.bare(Collective.REFUSED, why), Operands.NONE, false));
        driver.summon();
        return Failures.refused(placement.rank(), name, why, cause);
    }

    /** Returns the error for a call that cannot run, and that no other rank could be waiting to match. */
    public OperationFailedException refuseAlone(String name, String why, @Nullable Throwable cause) {
        return Failures.refused(placement.rank(), name, why, cause);
    }

    /** Returns the first cause, if the job has failed. */
    public Optional<JobFailedException> failure() {
        return Optional.ofNullable(engine.outcome())
                .filter(outcome -> !outcome.orderly())
                .map(Engine.Outcome::failure);
    }

    /** Counts the current thread among those that use the job, which are all blocked in a deadlock. */
    public void enrol() {
        callers.arrive();
    }

    /** Rules out a deadlock until the action that this returns is run. */
    public Runnable expectCalls() {
        return callers.hold();
    }

    void checkRunning() {
        enrol();
        if (closed) {
            throw new IllegalStateException(
                    "rank " + placement.rank() + " has closed this job. Call Horovod.init() for a new one.");
        }
        Engine.Outcome outcome = engine.outcome();
        if (outcome != null) {
            throw Failures.copyOf(outcome.failure());
        }
    }

    /** Fails the job everywhere, and returns once this rank has told its peers and let go of its tensors. */
    public void abort(Throwable cause) {
        engine.abort(Failures.aborted(placement.rank(), cause));
        driver.summon();
        driver.join();
    }

    public void close() {
        closed = true;
        engine.close();
        driver.summon();
        driver.join();
        outlets.close();
        exitNotice.disarm();
    }
}
