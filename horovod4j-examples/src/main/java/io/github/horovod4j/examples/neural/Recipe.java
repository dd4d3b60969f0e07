package io.github.horovod4j.examples.neural;

/**
 * Everything but the data that decides what is learnt. The number of ranks is no part of it.
 *
 * @param epochs passes over the training images
 * @param globalBatch images in a step, over all ranks together
 * @param learningRate the rate of the first step, which then falls in a line to zero
 * @param seed decides the first weights and the order of the images
 */
public record Recipe(int epochs, int globalBatch, float learningRate, long seed) {}
