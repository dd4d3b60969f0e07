package io.github.horovod4j.internal.runtime;

import java.util.concurrent.Executor;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinWorkerThread;
import java.util.concurrent.TimeUnit;

/** Runs users' code, so that it can block or throw without harming the coordinator. Its threads end when idle. */
final class Worker {
    private static final int MAX_THREADS = 256;

    private Worker() {}

    /** One thread runs at a time, but a callback that waits on another future is given a stand-in. */
    static Executor create(Pinning pinning) {
        ClassLoader usersLoader = Thread.currentThread().getContextClassLoader();
        ForkJoinPool.ForkJoinWorkerThreadFactory threads = pool -> {
            ForkJoinWorkerThread thread = new ForkJoinWorkerThread(pool) {
                @Override
                protected void onStart() {
                    pinning.freeThisThread();
                }
            };
            thread.setName("hvd-worker");
            thread.setContextClassLoader(usersLoader);
            return thread;
        };
        return new ForkJoinPool(1, threads, null, true, 0, MAX_THREADS, 1, pool -> true, 1, TimeUnit.SECONDS);
    }
}
