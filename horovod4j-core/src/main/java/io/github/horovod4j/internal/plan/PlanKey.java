package io.github.horovod4j.internal.plan;

import java.util.List;

/**
 * All that a plan depends on, besides the topology. Lengths count elements. What may change at every step, such as the
 * tensors or a scale factor, is not here.
 *
 * @param packetElements both ends of a pipe must cut a range into the same packets
 * @param root of a broadcast; or the lowest rank that a chain's result must reach, or at which a scan begins
 * @param blockElements how much a user's function gets at a time
 * @param sent the length of each rank's slice of the input, where they have slices
 * @param received the same of the output
 */
record PlanKey(
        Algorithm algorithm,
        long elements,
        int packetElements,
        int root,
        long blockElements,
        List<Long> sent,
        List<Long> received) {}
