package io.github.horovod4j.internal.plan;

import java.util.List;
import org.jspecify.annotations.Nullable;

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
        List<Long> received) {
    // A record's own go through method handles, which take a job's first steps many milliseconds.

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof PlanKey key
                && algorithm == key.algorithm
                && elements == key.elements
                && packetElements == key.packetElements
                && root == key.root
                && blockElements == key.blockElements
                && sent.equals(key.sent)
                && received.equals(key.received);
    }

    @Override
    public int hashCode() {
        return 31 * (31 * (31 * Long.hashCode(elements) + root) + sent.hashCode()) + received.hashCode();
    }
}
