package io.github.horovod4j.internal.negotiation;

import java.util.BitSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/**
 * An operation that some ranks have called and others have not.
 *
 * @param missing the neighbours not heard from, each with the ranks it speaks for; empty if the wait is further up
 */
public record Wait(String name, boolean calledHere, long sinceNanos, List<Tree.Run> missing) {
    /** Lists the ranks that are awaited. For a run, this rank knows only that at least one of them is. */
    public String describeMissing(Members members) {
        BitSet certain = new BitSet();
        BitSet possible = new BitSet();
        missing.forEach(run -> (run.length() == 1 ? certain : possible).or(run.ranks()));
        String some = possible.isEmpty() ? "" : "some of " + members.describe(possible);
        return members.describe(certain) + (certain.isEmpty() || possible.isEmpty() ? "" : " and ") + some;
    }

    public Wait notBefore(long nanos) {
        return nanos - sinceNanos > 0 ? new Wait(name, calledHere, nanos, missing) : this;
    }

    /** Returns the shortest of the runs that are awaited. */
    public Tree.Run narrowest() {
        return Collections.min(missing, Comparator.comparingInt(Tree.Run::length));
    }
}
