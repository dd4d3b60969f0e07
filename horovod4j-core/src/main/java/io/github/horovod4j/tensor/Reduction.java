package io.github.horovod4j.tensor;

/** How the ranks' values are combined into one. */
public sealed interface Reduction permits ReduceOp {}
