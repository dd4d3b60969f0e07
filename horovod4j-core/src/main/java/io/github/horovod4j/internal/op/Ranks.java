package io.github.horovod4j.internal.op;

import io.github.horovod4j.internal.text.Words;
import java.util.Arrays;
import java.util.BitSet;
import java.util.stream.IntStream;

/** The ranks of one process set. It numbers them from 0, while errors name them by their rank in the job. */
public final class Ranks {
    private final int[] jobRanks;

    /** Takes the members' ranks in the job, in the set's order. */
    public Ranks(int... jobRanks) {
        this.jobRanks = jobRanks.clone();
    }

    public static Ranks all(int size) {
        return new Ranks(IntStream.range(0, size).toArray());
    }

    public int size() {
        return jobRanks.length;
    }

    public int jobRank(int member) {
        return jobRanks[member];
    }

    /** Returns the set's number for a rank of the job, or -1 if it is no member. */
    public int indexOf(int jobRank) {
        if (jobRank < jobRanks.length && jobRanks[jobRank] == jobRank) {
            return jobRank;
        }
        for (int member = 0; member < jobRanks.length; member++) {
            if (jobRanks[member] == jobRank) {
                return member;
            }
        }
        return -1;
    }

    public String describe(BitSet members) {
        BitSet ranks = new BitSet();
        members.stream().map(this::jobRank).forEach(ranks::set);
        return Words.ranks(ranks);
    }

    public int[] jobRanks() {
        return jobRanks.clone();
    }

    @Override
    public String toString() {
        return Arrays.toString(jobRanks);
    }
}
