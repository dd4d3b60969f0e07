package io.github.horovod4j.internal.algorithm;

import io.github.horovod4j.internal.kernel.Reducer;
import io.github.horovod4j.internal.memory.Memory;
import java.util.ArrayList;
import java.util.List;

/**
 * Ring allreduce. For S bytes on P ranks each sends 2S(P-1)/P, in 2(P-1) steps for each block.
 *
 * <p>A block is cut into one chunk per rank. Each chunk goes once around the ring gathering contributions, is concluded
 * by one rank, and goes around again as the result, so all ranks get the same bits. The whole ring runs on one block
 * before the next begins: the block is still in the cache when its result comes back, and main memory is crossed once.
 *
 * <p>The ring cannot jam. A rank that cannot receive without sending has sent at most one chunk more than it has
 * received, and every pipe holds more than a chunk, so some pipe always has room.
 */
final class RingAllreduce implements Schedule {
    private final Team team;
    private final Reductions reductions;
    private final Copies results;
    private final Range all;
    private final long blockElements;
    private final long blocks;
    private final int stepsPerBlock;

    RingAllreduce(Team team, Memory data, Reducer reducer) {
        this.team = team;
        reductions = new Reductions(team, data, reducer);
        results = reductions.results();
        all = Range.all(data);
        blockElements = (long) reductions.packetElements() * team.tuning().packetsPerChunk() * team.size();
        blocks = all.blockCount(blockElements);
        stepsPerBlock = 2 * (team.size() - 1);
    }

    @Override
    public long stageCount() {
        return blocks * stepsPerBlock + 1;
    }

    @Override
    public List<Hop> stage(long index) {
        long block = index / stepsPerBlock;
        int step = (int) (index % stepsPerBlock);
        if (step == 0) {
            return turn(block);
        }
        Range chunk = chunk(block, step);
        if (step < team.size() - 1) {
            return List.of(reductions.extend(team.previous(), chunk, team.next()));
        }
        if (step == team.size() - 1) {
            return List.of(reductions.conclude(team.previous(), chunk, team.next()));
        }
        return List.of(results.pass(team.previous(), chunk, team.next()));
    }

    /** Starts a block while the last result of the one before is still arriving, so that the link never idles. */
    private List<Hop> turn(long block) {
        List<Hop> hops = new ArrayList<>(2);
        if (block < blocks) {
            hops.add(reductions.begin(chunk(block, 0), team.next()));
        }
        if (block > 0) {
            hops.add(results.receive(team.previous(), chunk(block - 1, stepsPerBlock)));
        }
        return hops;
    }

    private Range chunk(long block, int step) {
        return all.block(block, blockElements).part(Math.floorMod(team.rank() - step, team.size()), team.size());
    }
}
