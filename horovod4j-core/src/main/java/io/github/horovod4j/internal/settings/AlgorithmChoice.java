package io.github.horovod4j.internal.settings;

/** The values of {@link SettingTable#ALLREDUCE_ALGORITHM}. */
public enum AlgorithmChoice {
    AUTO,
    RING,
    DOUBLING,
    HALVING,
    DIRECT,
    HIERARCHICAL
}
