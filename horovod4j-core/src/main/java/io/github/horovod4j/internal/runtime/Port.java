package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.memory.OffHeap;
import io.github.horovod4j.internal.negotiation.Collective;
import io.github.horovod4j.internal.negotiation.Signature;
import io.github.horovod4j.internal.negotiation.Topic;
import io.github.horovod4j.internal.negotiation.Wait;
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
 * What a {@link Service} gets from the runtime: two lanes of pipes, and requests that end if the job does.
 *
 * <p>Each pair of client and server has a pipe of its own, with questions one way and answers the other. So an answer
 * never queues behind a question, and two ranks that serve each other cannot jam.
 */
public final class Port {
    private static final Signature NO_COLLECTIVE = Signature.bare(Collective.BARRIER, "");

    /** Small enough that what a rank sends to itself stays in the cache. */
    private static final PipeShape OWN_PIPE = new PipeShape(2, 128 * 1024);

    private record Opened(int peer, Pipe pipe) {}

    private final Job job;
    private final Engine engine;
    private final RankContext context;
    private final Scope scope;
    private final String name;
    private final Group world;
    private final StallWatch stalls;
    private final Set<Request> pending = ConcurrentHashMap.newKeySet();
    private final List<Opened> opened = new ArrayList<>();
    private @Nullable ByteBuffer ownRegion;

    /** The {@code scope} has no members, and only holds the lanes. */
    Port(Job job, Engine engine, Scope scope, String name) {
        this.job = job;
        this.engine = engine;
        this.scope = scope;
        this.name = name;
        context = engine.context();
        world = engine.world().group(Job.UNNAMED);
        stalls = new StallWatch(engine.world().members(), true, context.settings());
    }

    /** Has the engine step the service from now on. */
    public void start(Service service) {
        engine.services().add(this, service);
        wake();
    }

    public boolean isRunning() {
        return engine.outcome() == null;
    }

    /** Has the service stepped soon. Any thread may call this. */
    public void wake() {
        job.summon();
    }

    /** Returns a request to {@link Waiter#await}, and throws if the job has ended. Any thread may call this. */
    public Request begin(String description) {
        Request request =
                new Request(world, new Topic(Words.ownName(description), NO_COLLECTIVE), Operands.NONE, false);
        // Added before the check: if the job ends after it, the request is failed with the others.
        pending.add(request);
        try {
            job.checkRunning();
        } catch (JobFailedException failure) {
            pending.remove(request);
            throw failure;
        } catch (IllegalStateException closed) {
            pending.remove(request);
            throw new IllegalStateException(
                    "On rank " + context.rank() + ", " + name + " has outlived its job, which was closed or replaced by"
                            + " an elastic reset. Open a new one.",
                    closed);
        }
        return request;
    }

    public void end(Request request, @Nullable OperationFailedException failure) {
        pending.remove(request);
        request.end(failure);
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
        context.peers().meet(peer);
        Pipe pipe = context.transport().open(peer, scope.firstLane() + (firstLane ? 0 : 1));
        opened.add(new Opened(peer, pipe));
        return pipe;
    }

    /** Runs users' code on a worker, and has the service stepped afterwards. */
    public void offload(Runnable errand) {
        context.errands().execute(errand);
    }

    /** Warns of long waits, and fails the job for one that has passed the deadline of a stall. */
    public void checkStalls(List<Wait> waits, long nowNanos) {
        stalls.check(waits, nowNanos);
    }

    /** Returns when this rank last learnt that any rank was getting on with its work. */
    public long lastProgressNanos() {
        return context.peers().progress().lastNanos();
    }

    /** Waits until all ranks close it, and gives the lanes back. Every question must have had its answer by then. */
    public void close() {
        job.agree(world, Collective.REGROUP, "the closing of " + name);
        engine.services().remove(this);
        job.scopes().forget(scope);
    }

    String name() {
        return name;
    }

    void checkPeers(long nowNanos) {
        if (!context.peers().departed().isEmpty()) {
            throw Failures.leftWhileOpen(context.peers().departed().get(0), name);
        }
        for (Opened each : opened) {
            String reason = each.pipe.endReason();
            if (reason != null) {
                context.peers().suspect(each.peer, reason, nowNanos);
            }
        }
    }

    void failPending(JobFailedException failure) {
        pending.forEach(request -> request.endUnlessDone(failure));
    }
}
