package io.github.horovod4j.internal.algorithm;

import io.github.horovod4j.internal.kernel.Reducer;
import io.github.horovod4j.internal.kernel.Reducers;
import io.github.horovod4j.internal.memory.Carrier;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.settings.AlgorithmChoice;
import io.github.horovod4j.tensor.ReduceOp;
import java.util.List;
import java.util.function.IntFunction;

/** Makes the transfer for each collective, with the algorithm that {@link Selection} picks. Lengths count elements. */
public final class Algorithms {
    private final Team team;
    private final Reducers reducers;
    private final Tactic tactic;

    public Algorithms(Team team, Reducers reducers, Tactic tactic) {
        this.team = team;
        this.reducers = reducers;
        this.tactic = tactic;
    }

    public Algorithms using(Tactic other) {
        return new Algorithms(team, reducers, other);
    }

    /** Returns the choices that could each be the fastest for this team, with the automatic one first. */
    public List<AlgorithmChoice> worthTrying() {
        return Selection.worthTrying(team);
    }

    /** Runs transfers one after another, making each when its turn comes. */
    public static Transfer inTurn(int count, IntFunction<Transfer> transfer) {
        return count == 1
                ? transfer.apply(0)
                : new Transfer(Schedule.stages(count, index -> List.of(transfer.apply((int) index))));
    }

    public Transfer allreduce(ReduceTask task) {
        if (!Selection.mayReorder(team, task)) {
            return new Transfer(ordered(task, 0));
        }
        Reductions reductions = reductions(task);
        long bytes = task.input().length() * reductions.reducer().partialBytes();
        return new Transfer(
                switch (Selection.allreduce(team, tactic.algorithm(), bytes)) {
                    case DOUBLING -> Doubling.allreduce(reductions);
                    case HALVING -> Halving.allreduce(reductions);
                    case DIRECT -> Direct.allreduce(reductions);
                    case HIERARCHICAL -> Hierarchy.allreduce(reductions);
                    case RING, AUTO -> new Rings(team).allreduce(reductions);
                });
    }

    public Transfer reduce(ReduceTask task, int root) {
        return new Transfer(ordered(task, root));
    }

    /** Leaves this rank's slice of the result in the task's output, which is just that long. */
    public Transfer reduceScatter(ReduceTask task, long[] lengths) {
        List<Range> slices = Range.adjoining(lengths);
        Range own = slices.get(team.rank());
        Carrier carrier = task.input().carrier();
        ReduceTask windowed = task.into(Memory.chain(List.of(
                Memory.voidOf(carrier, own.start()),
                task.output(),
                Memory.voidOf(carrier, task.input().length() - own.end()))));
        return new Transfer(
                Selection.mayReorder(team, task)
                        ? new Rings(team).reduceScatter(reductions(windowed), slices)
                        : ordered(windowed, 0));
    }

    /** Scans from rank {@code first}, below which all have joined. */
    public Transfer exclusiveScan(ReduceTask task, int first) {
        return new Transfer(new Chains(team).exclusiveScan(reductions(task), first));
    }

    /** Reduces in an order that depends on the ranks alone, for ranks from {@code lowest} up at least. */
    private Schedule ordered(ReduceTask task, int lowest) {
        if (!task.formula().function().isEmpty()) {
            return new CustomChain(team, task).schedule();
        }
        if (team.size() == 1
                && task.input().equals(task.output())
                && !task.formula().isScaled()) {
            return Schedule.of();
        }
        return task.formula().op() == ReduceOp.ADASUM
                ? new Adasum(team, task.input(), task.output(), reducer(task)).schedule()
                : new Chains(team).reduce(reductions(task), lowest);
    }

    public Transfer broadcast(Memory input, Memory output, int root) {
        Copies copies = copies(output);
        long packets = Range.all(output).blockCount(copies.packetElements());
        return new Transfer(
                Selection.broadcastsByTree(team, tactic.algorithm(), packets)
                        ? Broadcasts.tree(team, input, copies, root)
                        : Broadcasts.chain(team, input, copies, root));
    }

    public Transfer allgather(Memory input, Memory output, long[] lengths) {
        return new Transfer(
                team.size() == 1
                        ? Schedule.of(copies(output).take(input, Range.all(output)))
                        : new Rings(team).allgather(input, copies(output), Range.adjoining(lengths)));
    }

    public Transfer exchange(Memory input, long[] sentLengths, Memory output, long[] receivedLengths) {
        return new Transfer(Exchange.schedule(
                team,
                input,
                Range.adjoining(sentLengths),
                output,
                Range.adjoining(receivedLengths),
                copies(output).packetElements()));
    }

    private Reductions reductions(ReduceTask task) {
        Reducer reducer = reducer(task);
        int packetElements = tactic.packetElements(team, reducer.partialBytes());
        return new Reductions(team, task.input(), task.output(), reducer, packetElements, Hop.NO_PEERS);
    }

    private Copies copies(Memory data) {
        return new Copies(team, data, tactic.packetElements(team, data.carrier().bytes()));
    }

    private Reducer reducer(ReduceTask task) {
        return reducers.get(task.type(), task.formula(), task.divisor());
    }
}
