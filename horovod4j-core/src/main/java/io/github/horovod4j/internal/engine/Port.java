package io.github.horovod4j.internal.engine;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.controller.Wait;
import io.github.horovod4j.internal.health.JobFailure;
import io.github.horovod4j.internal.health.StallInspector;
import io.github.horovod4j.internal.memory.OffHeap;
import io.github.horovod4j.internal.op.Completion;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.internal.transport.PipeShape;
import io.github.horovod4j.internal.transport.slots.SlotPipe;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link Service} gets from the engine: two lanes of pipes, and calls that end if the job does.
 *
 * <p>Each pair of client and server has a pipe of its own, with requests one way and responses the other. So an answer
 * never queues behind a requests, and two ranks that serve each other cannot jam.
 */
public final class Port {

    /** Small enough that what a rank sends to itself stays in the cache. */
    private static final PipeShape OWN_PIPE = new PipeShape(2, 128 * 1024);

    private record Opened(int peer, Pipe pipe) {}

    private final Job job;
    private final Engine engine;
    private final RankContext context;
    private final ProcessSetState set;
    private final String name;
    private final StallInspector stalls;
    private final Set<Completion> pending = ConcurrentHashMap.newKeySet();
    private final List<Opened> opened = new ArrayList<>();
    private @Nullable ByteBuffer ownRegion;

    /** The {@code set} has no ranks, and only holds the lanes. */
    Port(Job job, Engine engine, ProcessSetState set, String name) {
        this.job = job;
        this.engine = engine;
        this.set = set;
        this.name = name;
        context = engine.context;
        stalls = new StallInspector(engine.world.ranks(), true, context.settings());
    }

    /** Has the engine step the service from now on. */
    public void start(Service service) {
        engine.services.add(this, service);
        wake();
    }

    public boolean isRunning() {
        return engine.end() == null;
    }

    /** Has the service stepped soon. Any thread may call this. */
    public void wake() {
        job.runNow();
    }

    /** Returns a call to {@link EngineThreads#await}, and throws if the job has ended. Any thread may call this. */
    public Completion begin(String description) {
        Completion call = new Completion(Words.ownName(description));
        // Added before the check: if the job ends after it, the call is failed with the others.
        pending.add(call);
        try {
            job.checkRunning();
        } catch (JobFailedException failure) {
            pending.remove(call);
            throw failure;
        } catch (IllegalStateException closed) {
            pending.remove(call);
            throw new IllegalStateException(
                    "On rank " + context.rank() + ", " + name + " has outlived its job, which was closed or replaced by"
                            + " an elastic reset. Open a new one.",
                    closed);
        }
        return call;
    }

    public void end(Completion call, @Nullable OperationFailedException failure) {
        pending.remove(call);
        call.end(failure);
    }

    /** Opens the pipe on which this rank asks {@code server}. */
    public Pipe toServer(int server) {
        return open(server, context.rank() <= server);
    }

    /** Opens the pipe on which {@code client} asks this rank. */
    public Pipe toClient(int client) {
        return open(client, client < context.rank());
    }

    private Pipe open(int peer, boolean firstLane) {
        if (peer == context.rank()) {
            ownRegion = ownRegion == null ? OffHeap.allocateAligned(SlotPipe.regionBytes(OWN_PIPE)) : ownRegion;
            return new SlotPipe(ownRegion, OWN_PIPE, firstLane, () -> {});
        }
        Pipe pipe = context.openPipe(peer, set.firstLane() + (firstLane ? 0 : 1));
        opened.add(new Opened(peer, pipe));
        return context.controlPipes().to(peer).counting(pipe);
    }

    /** Runs users' code on a worker, and has the service stepped afterwards. */
    public void offload(Runnable task) {
        context.workers().execute(task);
    }

    /** Warns of long waits, and fails the job for one that has passed the deadline of a stall. */
    public void checkStalls(List<Wait> waits, long nowNanos) {
        stalls.check(waits.stream().map(context.heartbeats()::sinceResuming).toList(), nowNanos);
    }

    /** Returns when this rank last learnt that any rank was getting on with its work. */
    public long lastProgressNanos() {
        return context.heartbeats().lastProgressNanos();
    }

    /** Waits until all ranks close it, and gives the lanes back. Every request must have had its response by then. */
    public void close() {
        job.agree("the closing of " + name);
        engine.services.remove(this);
        job.processSets().forget(set);
    }

    String name() {
        return name;
    }

    void checkPeers(long nowNanos) {
        if (!context.heartbeats().departed().isEmpty()) {
            throw JobFailure.leftWhileOpen(context.heartbeats().departed().get(0), name);
        }
        opened.forEach(each -> context.heartbeats().checkPipe(each.peer, each.pipe, nowNanos));
    }

    void failPending(JobFailedException failure) {
        pending.forEach(call -> call.end(failure));
    }
}
