package io.github.horovod4j.testing;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.Rendezvous;
import io.github.horovod4j.config.HorovodConfig;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.IntStream;

/** The ways in which ranks that are threads of the test can be connected. */
public enum Fabric {
    IN_PROCESS,
    SHARED_MEMORY,
    TCP,
    /** Pairs of ranks share a host, and the pairs talk over TCP. */
    MIXED;

    public void run(int size, InProcessJob.RankProgram program) {
        run(size, Map.of(), program);
    }

    public void run(int size, Map<String, String> settings, InProcessJob.RankProgram program) {
        call(size, settings, hvd -> {
            program.run(hvd);
            return hvd.rank();
        });
    }

    public <T> List<T> call(int size, Map<String, String> settings, InProcessJob.RankFunction<T> computation) {
        if (this == IN_PROCESS) {
            return InProcessJob.call(size, with(HorovodConfig.defaults(), settings), computation);
        }
        try (Rendezvous rendezvous = Rendezvous.open()) {
            return onThreads(size, rank -> {
                HorovodConfig config = with(with(rendezvous.config(rank, size), settingsOf(rank)), settings);
                try (Horovod hvd = Horovod.init(config)) {
                    try {
                        return computation.call(hvd);
                    } catch (Exception | AssertionError e) {
                        hvd.abort(e);
                        throw e;
                    }
                }
            });
        }
    }

    /** Returns the settings that put a rank on this fabric. */
    public Map<String, String> settingsOf(int rank) {
        return Map.of(
                "HOROVOD_SHARED_MEMORY",
                Boolean.toString(this != TCP),
                "HOROVOD_HOSTNAME",
                "host" + (this == MIXED ? rank / 2 : 0));
    }

    public static HorovodConfig with(HorovodConfig config, Map<String, String> settings) {
        HorovodConfig.Builder builder = config.toBuilder();
        settings.forEach(builder::set);
        return builder.build();
    }

    /** The work of one thread. */
    public interface Task<T> {
        T run(int index) throws Exception;
    }

    /** Runs tasks at once and returns their results, or fails with all that they threw. */
    public static <T> List<T> onThreads(int count, Task<T> task) {
        ExecutorService threads = Executors.newFixedThreadPool(count);
        try {
            List<Future<T>> futures = IntStream.range(0, count)
                    .mapToObj(index -> threads.submit(() -> task.run(index)))
                    .toList();
            List<T> results = new ArrayList<>();
            List<Throwable> failures = new ArrayList<>();
            for (Future<T> future : futures) {
                try {
                    results.add(future.get());
                } catch (ExecutionException e) {
                    failures.add(e.getCause());
                }
            }
            if (!failures.isEmpty()) {
                AssertionError error = new AssertionError(failures.get(0).toString(), failures.remove(0));
                failures.forEach(error::addSuppressed);
                throw error;
            }
            return results;
        } catch (InterruptedException e) {
            throw new AssertionError("The test's deadline passed.", e);
        } finally {
            threads.shutdownNow();
        }
    }
}
