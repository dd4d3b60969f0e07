package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.config.Backend;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.log.Log;
import io.github.horovod4j.internal.membership.Placement;
import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.negotiation.Signature;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.text.Words;
import io.github.horovod4j.internal.transport.Transport;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;

/** One rank's running job: the thread-safe face of the runtime. */
public final class Job {
    public static final int MAX_NAME_CHARS = 1024;

    /** The name of calls that pair up by order. */
    public static final String UNNAMED = "";

    private static final Memory NO_DATA = BufferMemory.of(new byte[0]);
    private static final long EXIT_NOTICE_SECONDS = 1;

    private final Placement placement;
    private final Engine engine;
    private final Driver driver;
    private final Backend backend;
    private final Executor worker;
    private final Thread exitHook = new Thread(this::announceExit, "hvd-exit");
    private volatile boolean closed;

    private Job(Placement placement, Settings settings, Transport transport, Pinning pinning) {
        this.placement = placement;
        backend = transport.backend();
        worker = Worker.create(pinning);
        engine = new Engine(placement.rank(), placement.size(), settings, transport, System.nanoTime());
        driver = new Driver(engine, transport, pinning, settings.get(SettingTable.HEARTBEAT_TIMEOUT));
    }

    /** Starts the coordinator on a transport that can reach every rank. The job closes the transport. */
    public static Job start(Placement placement, Settings settings, Transport transport, Pinning pinning) {
        Job job = new Job(placement, settings, transport, pinning);
        job.driver.start();
        job.changeHooks(runtime -> runtime.addShutdownHook(job.exitHook));
        return job;
    }

    public Placement placement() {
        return placement;
    }

    public Backend backend() {
        return backend;
    }

    public Group world() {
        return engine.world();
    }

    /**
     * Hands a call to the engine. A blocking caller must {@link #await} it next, which is what gets it going.
     *
     * @throws OperationFailedException if a call of that name is pending
     */
    public Request submit(Group group, String name, Signature signature, Memory data, boolean blocking) {
        checkRunning();
        Request request = new Request(group, name, signature, data, blocking);
        if (!group.claimName(request)) {
            throw refuse(
                    group,
                    name,
                    name.equals(UNNAMED)
                            ? "another thread is in an unnamed call. Give concurrent calls names"
                            : "a call of that name is still pending. Await it first, or use another name");
        }
        engine.submit(request);
        if (!blocking) {
            driver.summon();
        }
        return request;
    }

    public void barrier(Group group) {
        await(submit(group, UNNAMED, Signature.BARRIER, NO_DATA, true));
    }

    /**
     * Returns the error for a call that cannot run. The call still takes its turn and fails the other ranks' matching
     * calls; otherwise this rank's next call of that name would silently pair with those.
     */
    public OperationFailedException refuse(Group group, String name, String why) {
        checkRunning();
        engine.submit(new Request(group, name, Signature.refused(why), NO_DATA, false));
        driver.summon();
        return new OperationFailedException(
                placement.rank(),
                "Cannot run " + Words.operation(name) + ": rank " + placement.rank() + " was refused, because " + why
                        + ".",
                null);
    }

    private void checkRunning() {
        if (closed) {
            throw new IllegalStateException(
                    "rank " + placement.rank() + " has closed this job. Call Horovod.init() for a new one.");
        }
        Engine.Outcome outcome = engine.outcome();
        if (outcome != null) {
            throw Failures.copyOf(outcome.failure());
        }
    }

    public void await(Request request) {
        await(request, Long.MAX_VALUE);
    }

    /** Returns whether the request ended in time, and throws if it failed. */
    public boolean await(Request request, long timeoutNanos) {
        if (!request.isDone()) {
            driver.await(request, timeoutNanos);
        }
        if (!request.isDone() && Thread.interrupted()) {
            // An operation cannot be taken back, so the only way to let go of its tensor is to end the job.
            abort(new InterruptedException(Thread.currentThread().getName() + " was interrupted while it waited for "
                    + Words.operation(request.name())));
            while (!request.isDone()) {
                Thread.interrupted();
                request.parkUntilDone(Long.MAX_VALUE);
            }
            Thread.currentThread().interrupt();
        }
        if (!request.isDone()) {
            return false;
        }
        request.throwIfFailed();
        return true;
    }

    /** Returns a new future that a worker thread completes with {@code result}, or with the request's failure. */
    public <T> CompletableFuture<T> future(Request request, Supplier<T> result) {
        CompletableFuture<T> future = new CompletableFuture<>();
        Runnable complete = () -> {
            try {
                request.throwIfFailed();
                future.complete(result.get());
            } catch (RuntimeException e) {
                future.completeExceptionally(e);
            }
        };
        if (request.isDone()) {
            complete.run();
        } else {
            request.whenDone(() -> worker.execute(complete));
        }
        return future;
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
        changeHooks(runtime -> runtime.removeShutdownHook(exitHook));
    }

    /**
     * Without this, a program that ends without close() would look like a crash to ranks still finishing its last call.
     */
    private void announceExit() {
        CountDownLatch sent = new CountDownLatch(engine.outcome() == null ? 1 : 0);
        engine.announceExit(sent::countDown);
        driver.summon();
        try {
            if (!sent.await(EXIT_NOTICE_SECONDS, TimeUnit.SECONDS)) {
                Log.debug("rank " + placement.rank() + " exits before all its peers have been told.");
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    private void changeHooks(Consumer<Runtime> change) {
        try {
            change.accept(Runtime.getRuntime());
        } catch (IllegalStateException alreadyExiting) {
            Log.debug("The JVM is exiting, so its hooks stay as they are.");
        }
    }
}
