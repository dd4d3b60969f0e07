package io.github.horovod4j.internal.engine;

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
}
