package io.github.horovod4j.internal.algorithm;

import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;

/**
 * Allreduce by direct exchange: each rank is sent its share by all others, concludes it, and sends them the result. It
 * moves the same bytes as the ring, but a rank waits only twice for each block, which counts most where ranks take
 * turns on too few cores. The price is a pipe to every rank.
 *
 * <p>A share is one packet, and a pipe never holds more than a result and the next block's share, so none fills.
 */
final class Direct {
    private static final int STAGES_PER_BLOCK = 3;

    private Direct() {}

    static Schedule allreduce(Reductions reductions) {
        int rank = reductions.team().rank();
        int size = reductions.team().size();
        int[] peers = new int[size - 1];
        Arrays.setAll(peers, i -> (rank + 1 + i) % size);
        Reductions forAll = reductions.speakingFor(peers);
        Copies results = reductions.results();
        Range all = reductions.all();
        long blockElements = (long) size * reductions.packetElements();
        return Schedule.stages(STAGES_PER_BLOCK * all.blockCount(blockElements), index -> {
            Range block = all.block(index / STAGES_PER_BLOCK, blockElements);
            return switch ((int) (index % STAGES_PER_BLOCK)) {
                case 0 -> each(peers, peer -> reductions.begin(block.part(peer, size), peer));
                case 1 -> List.of(forAll.conclude(Hop.NOBODY, block.part(rank, size), Hop.NOBODY));
                default -> each(peers, peer -> results.receive(peer, block.part(peer, size)));
            };
        });
    }

    private static List<Step> each(int[] peers, IntFunction<Step> step) {
        Step[] steps = new Step[peers.length];
        Arrays.setAll(steps, i -> step.apply(peers[i]));
        return Arrays.asList(steps);
    }
}
