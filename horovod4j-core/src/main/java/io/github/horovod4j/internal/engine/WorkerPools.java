package io.github.horovod4j.internal.engine;

import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** Runs users' code, so that it can block or throw without harming the coordinator. Its threads end when idle. */
final class WorkerPools {
    private static final int MAX_THREADS = 256;

    private WorkerPools() {}

    /**
     * Returns threads for reductions. Each pipeline has one under way at most, and it must not queue behind a callback.
     */
    static Executor forReductions(Pinning pinning) {
        ClassLoader usersLoader = Thread.currentThread().getContextClassLoader();
        return new ThreadPoolExecutor(0, Integer.MAX_VALUE, 1, TimeUnit.SECONDS, new SynchronousQueue<>(), work -> {
            Thread thread = new Thread(() -> {
                pinning.freeThisThread();
                work.run();
            });
            thread.setDaemon(true);
            return named(thread, usersLoader);
        });
    }

    private static <T extends Thread> T named(T thread, ClassLoader usersLoader) {
        thread.setName("hvd-worker");
        thread.setContextClassLoader(usersLoader);
        return thread;
    }

    /**
     * Returns threads for futures. One runs at a time, but a callback that joins another future is given a spare.
     */
    static Executor forCallbacks(Pinning pinning) {
        ClassLoader usersLoader = Thread.currentThread().getContextClassLoader();
        ForkJoinPool.ForkJoinWorkerThreadFactory threads = pool -> {
            ForkJoinWorkerThread thread = new ForkJoinWorkerThread(pool) {
                @Override
                protected void onStart() {
                    pinning.freeThisThread();
                }
            };
            return named(thread, usersLoader);
        };
        return new ForkJoinPool(1, threads, null, true, 0, MAX_THREADS, 1, pool -> true, 1, TimeUnit.SECONDS);
    }
}
