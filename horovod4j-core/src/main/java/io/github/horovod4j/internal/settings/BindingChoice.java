package io.github.horovod4j.internal.settings;

/** The values of {@link SettingTable#MPI_BINDING}. */
public enum BindingChoice {
    AUTO,
    JAVA,
    JNA
}
