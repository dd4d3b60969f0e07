package io.github.horovod4j.internal.settings;

/** The values of {@link SettingTable#CPU_OPERATIONS}. */
public enum BackendChoice {
    AUTO,
    MPI,
    TCP
}
