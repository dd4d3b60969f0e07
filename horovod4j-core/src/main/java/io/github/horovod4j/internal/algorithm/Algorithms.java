package io.github.horovod4j.internal.algorithm;

import io.github.horovod4j.internal.kernel.Reducer;
import io.github.horovod4j.internal.kernel.Reducers;
import io.github.horovod4j.internal.memory.Carrier;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.settings.AlgorithmChoice;
import io.github.horovod4j.tensor.ReduceOp;
import java.util.List;
import java.util.function.IntFunction;

/** The one place that chooses an algorithm, and only from values that all ranks share. Lengths count elements. */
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
        return List.of(AlgorithmChoice.AUTO);
    }

    /** Runs transfers one after another, making each when its turn comes. */
    public static Transfer inTurn(int count, IntFunction<Transfer> transfer) {
        return count == 1
                ? transfer.apply(0)
                : new Transfer(Schedule.stages(count, index -> List.of(transfer.apply((int) index))));
    }

    public Transfer allreduce(Reduce task) {
        return new Transfer(mayUseRing(task) ? new Rings(team).allreduce(reductions(task)) : ordered(task, 0));
    }

    public Transfer reduce(Reduce task, int root) {
        return new Transfer(ordered(task, root));
    }

    /** Leaves this rank's slice of the result in the task's output, which is just that long. */
    public Transfer reduceScatter(Reduce task, long[] lengths) {
        List<Range> slices = Range.adjoining(lengths);
        Range own = slices.get(team.rank());
        Carrier carrier = task.input().carrier();
        Reduce windowed = task.into(Memory.chain(List.of(
                Memory.voidOf(carrier, own.start()),
                task.output(),
                Memory.voidOf(carrier, task.input().length() - own.end()))));
        return new Transfer(
                mayUseRing(task) ? new Rings(team).reduceScatter(reductions(windowed), slices) : ordered(windowed, 0));
    }

    /** Scans from rank {@code first}, below which all have joined. */
    public Transfer exclusiveScan(Reduce task, int first) {
        return new Transfer(new Chains(team).exclusiveScan(reductions(task), first));
    }

    /** A ring starts each chunk at another rank, so it serves only where the order of the ranks does not matter. */
    private boolean mayUseRing(Reduce task) {
        boolean orderShows = team.isDeterministic() && task.type().isFloatingPoint();
        return team.size() > 1 && task.formula().isElementwise() && !orderShows;
    }

    /** Reduces in an order that depends on the ranks alone, for ranks from {@code lowest} up at least. */
    private Schedule ordered(Reduce task, int lowest) {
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

    /** Streams around the ring from the root. Each rank sends S bytes at most, and forwards a packet as it arrives. */
    public Transfer broadcast(Memory input, Memory output, int root) {
        Range all = Range.all(output);
        int to = team.next() == root ? Hop.NOBODY : team.next();
        return new Transfer(
                team.rank() == root
                        ? Schedule.of(
                                copies(input).send(all, to), copies(output).take(input, all))
                        : Schedule.of(copies(output).pass(team.previous(), all, to)));
    }

    public Transfer allgather(Memory input, Memory output, long[] lengths) {
        List<Range> slices = Range.adjoining(lengths);
        Copies copies = copies(output);
        return new Transfer(Schedule.inTurn(
                team.size() == 1 ? 1 : 2,
                phase -> phase == 0
                        ? Schedule.of(copies.take(input, slices.get(team.rank())))
                        : new Rings(team).allgather(copies, slices)));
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

    private Reductions reductions(Reduce task) {
        return new Reductions(team, task.input(), task.output(), reducer(task), tactic);
    }

    private Copies copies(Memory data) {
        return new Copies(team, data, tactic.packetElements(team, data.carrier().bytes()));
    }

    private Reducer reducer(Reduce task) {
        return reducers.get(task.type(), task.formula(), task.divisor());
    }
}
