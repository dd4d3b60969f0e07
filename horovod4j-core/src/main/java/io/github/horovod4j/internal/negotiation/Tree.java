package io.github.horovod4j.internal.negotiation;

import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import java.util.stream.IntStream;

/**
 * Whom one rank negotiates with.
 *
 * <p>The ranks are cut into a few runs. The first rank of each run speaks for it, and the rest of the run is cut again
 * beneath that rank. The speakers at the top are the <i>crown</i>: they have no parent, tell each other, and each draws
 * the same conclusion. So a small job is all crown and agrees in one exchange, and in a large one no rank has more than
 * twice {@code width} neighbours.
 *
 * @param own this rank, followed by all the ranks beneath it
 * @param parent the rank above, or {@link #NO_PARENT} in the crown
 * @param children the runs beneath, in order
 * @param crown if this rank is in the crown, all of its runs in order; else empty
 */
public record Tree(int size, Run own, int parent, List<Run> children, List<Run> crown) {
    public static final int DEFAULT_WIDTH = 8;
    static final int NO_PARENT = -1;

    /** The ranks from {@code speaker} up to, but not including, {@code end}. */
    public record Run(int speaker, int end) {
        public int length() {
            return end - speaker;
        }

        boolean holds(int rank) {
            return rank >= speaker && rank < end;
        }

        /** Tells whether there are some ranks, and all are of this run. */
        boolean holds(BitSet ranks) {
            return holds(ranks.nextSetBit(0)) && ranks.length() <= end;
        }

        BitSet ranks() {
            BitSet ranks = new BitSet();
            ranks.set(speaker, end);
            return ranks;
        }
    }

    public static Tree of(int rank, int size, int width) {
        List<Run> level = cut(0, size, width);
        int parent = NO_PARENT;
        while (true) {
            Run run = level.stream()
                    .filter(candidate -> rank < candidate.end)
                    .findFirst()
                    .orElseThrow();
            List<Run> beneath = cut(run.speaker + 1, run.end, width);
            if (run.speaker == rank) {
                return new Tree(size, run, parent, beneath, parent == NO_PARENT ? level : List.of());
            }
            parent = run.speaker;
            level = beneath;
        }
    }

    private static List<Run> cut(int from, int to, int width) {
        int runs = Math.min(width, to - from);
        return IntStream.range(0, runs)
                .mapToObj(i -> new Run(from + i * (to - from) / runs, from + (i + 1) * (to - from) / runs))
                .toList();
    }

    int rank() {
        return own.speaker;
    }

    boolean inCrown() {
        return parent == NO_PARENT;
    }

    /** Returns the rank from which rank 0's orders reach this one. */
    int orderer() {
        return inCrown() ? 0 : parent;
    }

    /** Returns the ranks that hear this one's votes: its parent, or the rest of the crown. */
    int[] outward() {
        return inCrown()
                ? crown.stream()
                        .mapToInt(Run::speaker)
                        .filter(peer -> peer != rank())
                        .toArray()
                : new int[] {parent};
    }

    int[] downward() {
        return children.stream().mapToInt(Run::speaker).toArray();
    }

    /**
     * Returns the ranks to keep watch on: those of the tree, and those of the ring, whose watchers may finish first.
     */
    public int[] watched() {
        IntStream ring =
                IntStream.of((rank() + 1) % size, (rank() + size - 1) % size).filter(peer -> peer != rank());
        return IntStream.concat(Arrays.stream(neighbours()), ring).distinct().toArray();
    }

    int[] neighbours() {
        return IntStream.concat(Arrays.stream(outward()), Arrays.stream(downward()))
                .toArray();
    }
}
