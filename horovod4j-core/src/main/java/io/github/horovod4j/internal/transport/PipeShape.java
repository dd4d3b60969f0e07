package io.github.horovod4j.internal.transport;

/**
 * The capacity of a pipe in one direction.
 *
 * @param slots how many packets it accepts, at least, before the reader has released any
 * @param slotBytes the size of the largest packet
 */
public record PipeShape(int slots, int slotBytes) {}
