package io.github.horovod4j.internal.exec;

/**
 * One rank's steps in a collective. It holds no tensor and never changes, so it is replayed for every response of its
 * size, as a persistent collective of MPI is.
 *
 * @param channels these run side by side. Each is a sequence of phases, and a phase's steps run side by side too. So
 *     no two steps that may run at once use one pipe in the same direction.
 * @param peers all that the steps name
 * @param scratchElements how many partials the steps keep between them
 * @param readBackElements if the steps read results from the output, the length of the blocks in which they do; else 0
 */
@SuppressWarnings("ArrayRecordComponent")
public record Plan(Step[][][] channels, int[] peers, int stepCount, int scratchElements, int readBackElements) {}
