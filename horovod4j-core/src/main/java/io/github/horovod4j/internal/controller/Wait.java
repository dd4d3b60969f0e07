package io.github.horovod4j.internal.controller;

import io.github.horovod4j.internal.op.Ranks;
import java.util.BitSet;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;

/**
 * An operation that some ranks have called and others have not.
 *
 * @param missing the neighbours not heard from, each with the ranks beneath it; empty if the wait is further up
 */
public record Wait(String name, boolean calledHere, long sinceNanos, List<Tree.Subtree> missing) {
    /** Lists the ranks that are awaited. For a subtree, this rank knows only that at least one of them is. */
    public String describeMissing(Ranks ranks) {
        BitSet certain = new BitSet();
        BitSet possible = new BitSet();
        missing.forEach(subtree -> (subtree.size() == 1 ? certain : possible).or(subtree.ranks()));
        String some = possible.isEmpty() ? "" : "some of " + ranks.describe(possible);
        return ranks.describe(certain) + (certain.isEmpty() || possible.isEmpty() ? "" : " and ") + some;
    }

    public Wait notBefore(long nanos) {
        return nanos - sinceNanos > 0 ? new Wait(name, calledHere, nanos, missing) : this;
    }

    /** Returns the smallest of the subtrees that are awaited. */
    public Tree.Subtree narrowest() {
        return Collections.min(missing, Comparator.comparingInt(Tree.Subtree::size));
    }
}
