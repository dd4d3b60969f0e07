package io.github.horovod4j.internal.engine;

import java.util.concurrent.ThreadFactory;

/** Where the coordinator thread runs. */
public interface Pinning {
    /** Leaves every thread to the scheduler. */
    Pinning NONE = new Pinning() {
        @Override
        public void pinThisThread() {}

        @Override
        public void freeThisThread() {}
    };

    /** Run by the coordinator as it starts. */
    void pinThisThread();

    /** Run by any thread that the coordinator may have started, since a new thread inherits its parent's cores. */
    void freeThisThread();

    /** Makes the threads that run users' code, so that it can block or throw without harming the coordinator. */
    default ThreadFactory workerThreads() {
        ClassLoader usersLoader = Thread.currentThread().getContextClassLoader();
        return work -> {
            Thread thread = new Thread(() -> {
                freeThisThread();
                work.run();
            });
            thread.setName("hvd-worker");
            thread.setDaemon(true);
            thread.setContextClassLoader(usersLoader);
            return thread;
        };
    }
}
