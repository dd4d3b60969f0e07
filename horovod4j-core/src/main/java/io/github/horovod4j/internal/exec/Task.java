package io.github.horovod4j.internal.exec;

/** A plan, and the memory to run it on. */
public record Task(Plan plan, Operands operands) {}
