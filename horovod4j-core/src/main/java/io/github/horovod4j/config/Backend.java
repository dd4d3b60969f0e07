package io.github.horovod4j.config;

/** What carries a job's data. */
public enum Backend {
    /** Memory of this JVM: the job has one rank, or its ranks are threads. */
    IN_PROCESS,
    /** TCP between hosts, and shared memory within one. */
    TCP,
    /** The MPI that started the job. */
    MPI
}
