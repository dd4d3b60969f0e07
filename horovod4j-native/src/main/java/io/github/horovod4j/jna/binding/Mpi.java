package io.github.horovod4j.jna.binding;

/** A loaded MPI. One thread makes all calls, here and on what they return. They throw {@link MpiException}. */
public interface Mpi {
    /** {@code MPI_THREAD_FUNNELED}: the process has many threads, and the one that started MPI makes all calls. */
    int THREAD_FUNNELED = 1;

    /** {@code MPI_THREAD_MULTIPLE}: any threads may call MPI at once. */
    int THREAD_MULTIPLE = 3;

    /** Names the binding, for the log. */
    String bindingName();

    String libraryVersion();

    /** Stays true once MPI has been stopped. */
    boolean isStarted();

    boolean isStopped();

    /** Starts MPI at {@link #THREAD_FUNNELED}, which costs it no locks. Blocks until every rank does. */
    void start();

    int threadLevel();

    /** Blocks until every rank does the same. MPI cannot be started again. */
    void stop();

    MpiComm world();
}
