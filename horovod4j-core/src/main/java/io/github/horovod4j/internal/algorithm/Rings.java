package io.github.horovod4j.internal.algorithm;

import io.github.horovod4j.internal.memory.Memory;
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
    private final int place;
    private final int size;
    private final int last;
    private final int next;
    private final int previous;

    Rings(Team team) {
        this(team, team.rank(), team.size(), team.previous(), team.next());
    }

    private Rings(Team team, int place, int size, int previous, int next) {
        this.team = team;
        this.place = place;
        this.size = size;
        this.previous = previous;
        this.next = next;
        last = size - 1;
    }

    /** Returns the ring of one rank from each host, as the leader of this rank's host sees it. */
    static Rings ofLeaders(Team team) {
        Layout layout = team.layout();
        return new Rings(team, layout.host(), layout.hosts(), layout.leaderAfter(-1), layout.leaderAfter(1));
    }

    Schedule allreduce(Reductions reductions) {
        Copies results = reductions.results();
        return run(blockCount(reductions), 2 * last, (block, step) -> {
            Range chunk = chunk(reductions, block, step);
            if (step < last) {
                return step == 0 ? reductions.begin(chunk, next) : reductions.extend(previous, chunk, next);
            }
            return step == last
                    ? reductions.conclude(previous, chunk, next)
                    : results.pass(previous, chunk, step == 2 * last ? Hop.NOBODY : next);
        });
    }

    long blockCount(Reductions reductions) {
        return reductions.all().blockCount(chunkElements(reductions.packetElements()) * size);
    }

    /** Returns the elements that pass through this place in the ring at one step of an allreduce. */
    Range chunk(Reductions reductions, long block, int step) {
        return reductions
                .all()
                .block(block, chunkElements(reductions.packetElements()) * size)
                .part(behind(step), size);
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

    /** Gives every rank every slice. Each keeps its own as it sends it. */
    Schedule allgather(Memory input, Copies copies, List<Range> slices) {
        long chunkElements = chunkElements(copies.packetElements());
        return run(blockCount(slices, chunkElements), last, (block, step) -> {
            Range slice = slices.get(behind(step));
            Range chunk = slice.block(block, chunkElements);
            return step == 0
                    ? copies.take(input, slice.start(), chunk, next)
                    : copies.pass(previous, chunk, step == last ? Hop.NOBODY : next);
        });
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
        return Math.floorMod(place - ranks, size);
    }
}
