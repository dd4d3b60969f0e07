package io.github.horovod4j.internal.algorithm;

import java.util.List;

/**
 * The algorithms that send only to the next rank. For S bytes in all on P ranks, a reduce-scatter or an allgather has
 * each rank send S(P-1)/P, and an allreduce, which is one and then the other, twice that.
 *
 * <p>A block is one chunk for each rank. In a reduction each chunk goes around gathering contributions and is concluded
 * by one rank, so all get the same bits. The whole ring runs on one block before the next begins: the block is still in
 * the cache when its result comes back, and main memory is crossed once.
 *
 * <p>A ring cannot jam. That would take every rank to be stuck in the same step with a full pipe, but a step has at
 * most one chunk per rank under way, and every pipe holds more than a chunk.
 */
final class Rings {
    /** One rank's hop at one step of a block. The first step only sends, and the last only receives. */
    private interface Steps {
        Hop at(long block, int step);
    }

    private final Team team;
    private final int last;
    private final int next;
    private final int previous;

    Rings(Team team) {
        this.team = team;
        last = team.size() - 1;
        next = team.next();
        previous = team.previous();
    }

    Schedule allreduce(Reductions reductions) {
        Copies results = reductions.results();
        long blockElements = chunkElements(reductions.packetElements()) * team.size();
        Range all = reductions.all();
        return run(all.blockCount(blockElements), 2 * last, (block, step) -> {
            Range chunk = all.block(block, blockElements).part(behind(step), team.size());
            if (step < last) {
                return step == 0 ? reductions.begin(chunk, next) : reductions.extend(previous, chunk, next);
            }
            return step == last
                    ? reductions.conclude(previous, chunk, next)
                    : results.pass(previous, chunk, step == 2 * last ? Hop.NOBODY : next);
        });
    }

    /** Leaves each rank with the reduction of its own slice. */
    Schedule reduceScatter(Reductions reductions, List<Range> slices) {
        long chunkElements = chunkElements(reductions.packetElements());
        return run(blockCount(slices, chunkElements), last, (block, step) -> {
            Range chunk = slices.get(behind(step + 1)).block(block, chunkElements);
            if (step == 0) {
                return reductions.begin(chunk, next);
            }
            return step == last
                    ? reductions.conclude(previous, chunk, Hop.NOBODY)
                    : reductions.extend(previous, chunk, next);
        });
    }

    /** Gives every rank every other's slice. Each has its own in place already. */
    Schedule allgather(Copies copies, List<Range> slices) {
        long chunkElements = chunkElements(copies.packetElements());
        return run(
                blockCount(slices, chunkElements),
                last,
                (block, step) -> copies.pass(
                        step == 0 ? Hop.NOBODY : previous,
                        slices.get(behind(step)).block(block, chunkElements),
                        step == last ? Hop.NOBODY : next));
    }

    /** Starts each block while the end of the one before is still arriving, so that the link never idles. */
    private static Schedule run(long blocks, int lastStep, Steps steps) {
        return Schedule.stages(blocks == 0 ? 0 : blocks * lastStep + 1, index -> {
            long block = index / lastStep;
            int step = (int) (index % lastStep);
            if (step > 0 || block == 0) {
                return List.of(steps.at(block, step));
            }
            Hop end = steps.at(block - 1, lastStep);
            return block == blocks ? List.of(end) : List.of(steps.at(block, 0), end);
        });
    }

    private long chunkElements(int packetElements) {
        return (long) packetElements * team.tuning().packetsPerChunk();
    }

    private static long blockCount(List<Range> slices, long chunkElements) {
        return slices.stream()
                .mapToLong(slice -> slice.blockCount(chunkElements))
                .max()
                .orElseThrow();
    }

    private int behind(int ranks) {
        return Math.floorMod(team.rank() - ranks, team.size());
    }
}
