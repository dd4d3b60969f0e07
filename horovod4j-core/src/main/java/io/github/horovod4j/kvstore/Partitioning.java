package io.github.horovod4j.kvstore;

/** How a table's rows are divided among the servers. */
public enum Partitioning {
    /** Each server has one range of rows. This is the fastest for whole values. */
    RANGE,

    /** Rows are dealt out in turn, which spreads the load where low indices are the busy ones. */
    CYCLIC
}
