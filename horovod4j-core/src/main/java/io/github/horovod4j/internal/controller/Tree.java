package io.github.horovod4j.internal.controller;

import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Whom one rank negotiates with.
 *
 * <p>The ranks are cut into a few subtrees. The first rank of each is its root, and the rest are cut again beneath it.
 * The roots at the top are the <i>root group</i>: they have no parent, tell each other, and each reaches the same
 * decision. So a small job is all root group and agrees in one exchange, and in a large one no rank has more than
 * twice {@link #WIDTH} neighbours.
 *
 * @param parent the rank above, or {@link #NO_PARENT} in the root group
 * @param children the subtrees beneath, in order
 * @param rootGroup if this rank is in the root group, all of its subtrees in order; else empty
 */
public record Tree(int rank, int size, int parent, List<Subtree> children, List<Subtree> rootGroup) {
    public static final int WIDTH = 8;
    static final int NO_PARENT = -1;

    /** The ranks from {@code root} up to, but not including, {@code end}. */
    public record Subtree(int root, int end) {
        public int size() {
            return end - root;
        }

        boolean holds(int rank) {
            return rank >= root && rank < end;
        }

        /** Tells whether there are some ranks, and all are of this subtree. */
        boolean holds(BitSet ranks) {
            return holds(ranks.nextSetBit(0)) && ranks.length() <= end;
        }

        BitSet ranks() {
            BitSet ranks = new BitSet();
            ranks.set(root, end);
            return ranks;
        }
    }

    public static Tree of(int rank, int size) {
        List<Subtree> level = cut(0, size);
        int parent = NO_PARENT;
        while (true) {
            Subtree own = level.stream()
                    .filter(candidate -> rank < candidate.end)
                    .findFirst()
                    .orElseThrow();
            List<Subtree> beneath = cut(own.root + 1, own.end);
            if (own.root == rank) {
                return new Tree(rank, size, parent, beneath, parent == NO_PARENT ? level : List.of());
            }
            parent = own.root;
            level = beneath;
        }
    }

    private static List<Subtree> cut(int from, int to) {
        int count = Math.min(WIDTH, to - from);
        return IntStream.range(0, count)
                .mapToObj(i -> new Subtree(from + i * (to - from) / count, from + (i + 1) * (to - from) / count))
                .toList();
    }

    boolean inRootGroup() {
        return parent == NO_PARENT;
    }

    /** Returns the rank from which rank 0's responses reach this one. */
    int responseSource() {
        return inRootGroup() ? 0 : parent;
    }

    /** Returns the ranks that get this one's requests: its parent, or the rest of the root group. */
    int[] upward() {
        return inRootGroup()
                ? rootGroup.stream()
                        .mapToInt(Subtree::root)
                        .filter(peer -> peer != rank)
                        .toArray()
                : new int[] {parent};
    }

    int[] downward() {
        return children.stream().mapToInt(Subtree::root).toArray();
    }

    int[] neighbours() {
        return IntStream.concat(Arrays.stream(upward()), Arrays.stream(downward()))
                .toArray();
    }

    /**
     * Returns the ranks to keep watch on: those of the tree, and those of the ring, whose watchers may finish first.
     */
    public int[] watched() {
        IntStream ring =
                IntStream.of((rank + 1) % size, (rank + size - 1) % size).filter(peer -> peer != rank);
        return IntStream.concat(Arrays.stream(neighbours()), ring).distinct().toArray();
    }
}
