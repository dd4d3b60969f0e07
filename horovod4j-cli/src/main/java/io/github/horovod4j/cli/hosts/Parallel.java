package io.github.horovod4j.cli.hosts;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;

/** Does work that mostly waits, such as on hosts, side by side. */
public final class Parallel {
    private static final int MAX_THREADS = 256;

    /** The work for one item. */
    public interface Task<T, R> {
        R apply(T item) throws IOException, InterruptedException;
    }

    private Parallel() {}

    /** Waits for every task, so that none is left running. Then it returns the results, or throws the first failure. */
    public static <T, R> List<R> map(List<T> items, Task<T, R> task) throws IOException, InterruptedException {
        List<Callable<R>> calls = new ArrayList<>();
        items.forEach(item -> calls.add(() -> task.apply(item)));
        ExecutorService threads = Executors.newFixedThreadPool(MAX_THREADS);
        try {
            List<R> results = new ArrayList<>();
            for (Future<R> result : threads.invokeAll(calls)) {
                results.add(result.get());
            }
            return results;
        } catch (ExecutionException e) {
            if (e.getCause() instanceof IOException failure) {
                throw failure;
            }
            throw e.getCause() instanceof RuntimeException failure ? failure : new IllegalStateException(e);
        } finally {
            threads.shutdown();
        }
    }
}
