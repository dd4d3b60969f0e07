package io.github.horovod4j.examples.grid;

import io.github.horovod4j.Communicator;
import io.github.horovod4j.Handle;
import io.github.horovod4j.tensor.Tensor;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;

/** Keeps the first and last rows of a field's frame equal to the rows that the neighbouring ranks hold. */
final class Halo {
    private static final String NAME = "halo";

    private record Border(int neighbour, Tensor ownRow, Tensor frameRow) {}

    private final Communicator ranks;
    private final Border[] borders;
    private final Queue<Handle<Tensor>> pending = new ArrayDeque<>();

    Halo(Communicator ranks, Strip strip, double[][] field) {
        this.ranks = ranks;
        int last = strip.rowCount();
        List<Border> found = new ArrayList<>();
        if (strip.bordersLowerRank()) {
            found.add(new Border(ranks.rank() - 1, Tensor.wrap(field[1]), Tensor.wrap(field[0])));
        }
        if (strip.bordersHigherRank()) {
            found.add(new Border(ranks.rank() + 1, Tensor.wrap(field[last]), Tensor.wrap(field[last + 1])));
        }
        borders = found.toArray(Border[]::new);
    }

    /** Starts every message before it waits for any, since two neighbours that both waited to send would deadlock. */
    void exchange() {
        for (Border border : borders) {
            pending.add(ranks.sendAsync(NAME, border.ownRow(), border.neighbour()));
            pending.add(ranks.receiveAsync(NAME, border.frameRow(), border.neighbour()));
        }
        while (!pending.isEmpty()) {
            pending.remove().await();
        }
    }
}
