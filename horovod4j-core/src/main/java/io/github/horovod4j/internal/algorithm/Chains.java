package io.github.horovod4j.internal.algorithm;

/**
 * The algorithms that stream along the ranks in order, so that a reduction has the bits of a serial loop. Partials go
 * up from rank 0 while results come back down on the other direction of the same pipes. A rank sends at most 2S bytes
 * and has two peers, but the first result takes 2(P-1) hops.
 */
final class Chains {
    private final Team team;
    private final int below;
    private final int above;

    Chains(Team team) {
        this.team = team;
        below = team.below();
        above = team.above();
    }

    /** Reduces in rank order. Results come back as far as rank {@code lowest}. */
    Schedule reduce(Reductions reductions, int lowest) {
        Range all = reductions.all();
        int returnTo = team.rank() > lowest ? below : Hop.NOBODY;
        if (above == Hop.NOBODY) {
            return Schedule.of(below == Hop.NOBODY ? reductions.alone(all) : reductions.conclude(below, all, returnTo));
        }
        Hop up = below == Hop.NOBODY ? reductions.begin(all, above) : reductions.extend(below, all, above);
        return team.rank() < lowest
                ? Schedule.of(up)
                : Schedule.of(up, reductions.results().pass(above, all, returnTo));
    }

    Schedule exclusiveScan(Reductions reductions, int first) {
        return team.rank() < first
                ? Schedule.of()
                : Schedule.of(reductions.scan(team.rank() == first ? Hop.NOBODY : below, reductions.all(), above));
    }
}
