package io.github.horovod4j.cli.launch;

import io.github.horovod4j.cli.output.Console;
import io.github.horovod4j.cli.output.LineTagger;
import io.github.horovod4j.cli.output.Relay;
import io.github.horovod4j.cli.spawn.WorkerProcess;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Owns every process of a job, be it static, elastic or mpirun's. It starts them, relays their output, and stops them
 * when it is closed or the launcher gets a signal. What an exit means is for the job to decide. Thread-safe.
 */
public final class Supervisor implements AutoCloseable {
    /** After a failure, the other ranks get this long to notice it and print their own errors. */
    static final Duration GRACE = Duration.ofSeconds(2);

    /** The rank at fault gets longer, since its error and exit code are the ones that matter. */
    static final Duration GRACE_AT_FAULT = Duration.ofSeconds(10);

    /** Enough to stop every worker. Without a limit, a console that nobody reads would make us ignore a signal. */
    private static final Duration SHUTDOWN_TIMEOUT = Duration.ofSeconds(10);

    /** Starts one process, which may take as long as its host does to answer. */
    public interface Starter {
        WorkerProcess start() throws IOException, InterruptedException;
    }

    private final Console console;
    private final Set<Worker> workers = ConcurrentHashMap.newKeySet();
    private final CountDownLatch closed = new CountDownLatch(1);
    private volatile boolean signalled;

    public Supervisor(Console console) {
        this.console = console;
        Runtime.getRuntime().addShutdownHook(new Thread(this::holdExit, "stop-job"));
    }

    private void holdExit() {
        signalled = true;
        workers.forEach(Worker::stop);
        try {
            closed.await(SHUTDOWN_TIMEOUT.toNanos(), TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    /** After a signal no worker is at fault, and the JVM sets the exit code. */
    boolean wasSignalled() {
        return signalled;
    }

    /** Starts a worker in the background. Its output is tagged with {@code id}. */
    public Worker start(int id, Starter starter) {
        Worker worker = new Worker(id);
        workers.add(worker);
        if (wasSignalled()) {
            worker.stop();
        }
        Thread thread = new Thread(() -> worker.run(starter), "worker-" + id);
        thread.setDaemon(true);
        thread.start();
        return worker;
    }

    /** Stops all workers, and returns once those that had started are gone and their output is on the console. */
    @Override
    public void close() {
        List<Worker> all = List.copyOf(workers);
        all.forEach(Worker::stop);
        all.stream()
                .filter(Worker::hasStarted)
                .forEach(worker -> worker.ended.exceptionally(interrupted -> 0).join());
        closed.countDown();
    }

    /** One process, from before its start. If it cannot start, its futures fail with the reason. */
    public final class Worker {
        final int id;

        /** Completes with the exit code, which is 128 + n after signal n. */
        final CompletableFuture<Integer> exited = new CompletableFuture<>();

        /** Completes likewise, once all output is on the console too. */
        final CompletableFuture<Integer> ended = new CompletableFuture<>();

        private volatile @Nullable WorkerProcess process;
        private volatile boolean stopped;

        private Worker(int id) {
            this.id = id;
        }

        private void run(Starter starter) {
            try {
                LineTagger outTagger = console.stdoutOf(id);
                LineTagger errTagger = console.stderrOf(id);
                WorkerProcess started = starter.start();
                Relay out = Relay.start("stdout-" + id, started.process().getInputStream(), outTagger);
                Relay err = Relay.start("stderr-" + id, started.process().getErrorStream(), errTagger);
                process = started;
                if (stopped) {
                    started.stop();
                }
                int exitCode = started.process().waitFor();
                exited.complete(exitCode);
                started.stop();
                out.awaitEnd();
                err.awaitEnd();
                ended.complete(exitCode);
            } catch (IOException | InterruptedException | RuntimeException | Error e) {
                exited.completeExceptionally(e);
                ended.completeExceptionally(e);
            } finally {
                workers.remove(this);
            }
        }

        boolean hasStarted() {
            return process != null;
        }

        /** Stops it now, or as soon as it has started. Does not wait. */
        void stop() {
            stopped = true;
            WorkerProcess started = process;
            if (started != null) {
                started.stop();
            }
        }

        /** Waits for the exit code, or throws the reason why it could not start. */
        public int awaitExit() throws IOException {
            try {
                return exited.join();
            } catch (CompletionException e) {
                if (e.getCause() instanceof IOException failure) {
                    throw failure;
                }
                throw e.getCause() instanceof RuntimeException failure ? failure : e;
            }
        }

        /** See {@link WorkerProcess#hostNote}. */
        String hostNote() {
            WorkerProcess started = process;
            return started == null ? "" : started.hostNote();
        }
    }
}
