package io.github.horovod4j.internal.algorithm;

/**
 * Any number of ranks as the corners of a hypercube, which has a power of two. The first ranks stand in pairs at one
 * corner, as many as it takes. The second of a pair is a <i>guest</i>: it gives its elements to the first, and is given
 * the result. Near ranks, which are the likeliest to share a host, are partners in the low dimensions.
 */
final class Cube {
    private final int rank;
    private final int dimensions;
    private final int pairs;
    private final int corner;

    Cube(Team team) {
        rank = team.rank();
        dimensions = Integer.numberOfTrailingZeros(Integer.highestOneBit(team.size()));
        pairs = team.size() - (1 << dimensions);
        corner = rank < 2 * pairs ? rank / 2 : rank - pairs;
    }

    int dimensions() {
        return dimensions;
    }

    boolean isGuest() {
        return rank < 2 * pairs && rank % 2 == 1;
    }

    /** Returns this rank's guest, or nobody. */
    int guest() {
        return rank < 2 * pairs ? rank + 1 : Hop.NOBODY;
    }

    /** Returns all that a guest does. Blocks are whole packets, so it need not know where they end. */
    Schedule visit(Reductions reductions) {
        Range all = reductions.all();
        return Schedule.of(reductions.begin(all, rank - 1), reductions.results().receive(rank - 1, all));
    }

    /** Returns 0 or 1: the side on which this rank stands in a dimension. */
    int side(int dimension) {
        return (corner >> dimension) & 1;
    }

    /** Returns the rank on the other side. */
    int partner(int dimension) {
        int other = corner ^ (1 << dimension);
        return other + Math.min(other, pairs);
    }
}
