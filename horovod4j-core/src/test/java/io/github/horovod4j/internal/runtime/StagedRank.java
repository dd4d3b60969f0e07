package io.github.horovod4j.internal.runtime;

import io.github.horovod4j.internal.bootstrap.membership.Placement;
import io.github.horovod4j.internal.kernel.Formula;
import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.internal.negotiation.Collective;
import io.github.horovod4j.internal.negotiation.Extent;
import io.github.horovod4j.internal.negotiation.Rows;
import io.github.horovod4j.internal.negotiation.Signature;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Reduction;
import java.util.List;
import java.util.Map;
import java.util.Properties;

/** A production engine on a {@link StagedTransport}, with a short menu of calls that cover every kind of vote. */
final class StagedRank {
    private record Dish(Collective collective, DataType type, Formula formula, int rows, boolean urgent) {
        Dish(Collective collective, int rows, boolean urgent) {
            this(collective, DataType.INT64, Formula.NONE, rows, urgent);
        }
    }

    private static final List<Dish> MENU = List.of(
            new Dish(Collective.JOIN, 1, false),
            new Dish(Collective.ALLREDUCE, 2, true),
            new Dish(Collective.ALLREDUCE, DataType.FLOAT64, Formula.of(ReduceOp.AVERAGE), 9, false),
            new Dish(Collective.ALLREDUCE, DataType.FLOAT64, Formula.of(ReduceOp.ADASUM), 3, false),
            new Dish(Collective.ALLREDUCE, DataType.INT64, new Formula(ReduceOp.SUM, "f", 1, 1, false), 1, false),
            new Dish(Collective.BROADCAST, 1, true),
            new Dish(Collective.BROADCAST, 9, false),
            new Dish(Collective.REDUCE, 3, false),
            new Dish(Collective.REDUCE_SCATTER, 5, false),
            new Dish(Collective.EXCLUSIVE_SCAN, 3, false),
            new Dish(Collective.ALLGATHER, 2, false),
            new Dish(Collective.GATHER, 2, false),
            new Dish(Collective.SCATTER, 7, false),
            new Dish(Collective.ALLTOALL, 7, false),
            new Dish(Collective.BARRIER, 0, true),
            new Dish(Collective.REFUSED, 0, false));

    static final int JOIN = 0;

    /** After the menu comes a message between ranks 0 and 1, whose group exists only from its first call. */
    static final int MESSAGE = MENU.size();

    static final int CALLS = MESSAGE + 1;

    private static final Settings SETTINGS =
            new Settings(Map.of("HOROVOD_CACHE_CAPACITY", "2"), new Properties(), Map.of());
    private static final int MAX_STEPS = 1_000;

    /** A peer may soundly offer any number of rows, and an output that the library allocated would take them all. */
    private static final int ROOM_ROWS = 200;

    final StagedTransport transport = new StagedTransport();
    final Engine engine;
    private final int rank;
    private long nowNanos;

    StagedRank(int rank, int size) {
        this.rank = rank;
        engine = new Engine(Placement.onOneHost(rank, size), SETTINGS, transport, Runnable::run, () -> nowNanos);
    }

    /** Makes a call and counts as waiting for it, unless its name is pending. Calls two apart share a name. */
    void call(int number) {
        boolean isMessage = number == MESSAGE && rank < 2;
        Group group =
                isMessage ? engine.world().pairWith(1 - rank) : engine.world().group(Job.UNNAMED);
        Dish dish = number == MESSAGE ? new Dish(Collective.BROADCAST, 2, false) : MENU.get(number);
        String name = number == JOIN ? Job.JOIN : number % 2 == 0 ? "even" : "evens";
        Request request = new Request(group, name, signature(dish), operands(dish, group), dish.urgent);
        if (group.claimName(request)) {
            engine.submit(request);
            engine.context().callers().arrive();
            engine.context().callers().waitFor(request);
        }
    }

    private static Signature signature(Dish dish) {
        if (dish.rows == 0 || dish.collective == Collective.JOIN) {
            return Signature.bare(dish.collective, "");
        }
        Signature.Part part = new Signature.Part(dish.type, Shape.of(dish.collective.isRagged() ? 0 : dish.rows));
        return new Signature(dish.collective, List.of(part), dish.formula, 0, List.of(), "");
    }

    private static Operands operands(Dish dish, Group group) {
        Memory input = dish.type == DataType.INT64
                ? BufferMemory.of(new long[dish.rows])
                : BufferMemory.of(new double[dish.rows]);
        long[] offered =
                dish.collective.dealsRows() ? Rows.evenShares(dish.rows, group.size()) : new long[] {dish.rows};
        boolean offers = dish.collective != Collective.SCATTER || group.rank() == 0;
        long[] room = {ROOM_ROWS};
        return new Serving(
                input,
                dish.collective.isRagged() ? new Extent(group.rank(), offers ? offered : new long[0], room) : null,
                (accumulated, next) -> {});
    }

    private record Serving(Memory tensor, Extent extent, Reduction.Combiner function) implements Operands {
        @Override
        public Memory input(int part) {
            return tensor;
        }

        @Override
        public Memory output(int part, long rows) {
            return rows == tensor.length() ? tensor : BufferMemory.of(new long[(int) rows]);
        }
    }

    /** Lets time pass, and steps the engine until it has nothing more to do. */
    void settle(long nanos) {
        nowNanos += nanos;
        for (int steps = 0; engine.step(nowNanos); steps++) {
            if (steps == MAX_STEPS) {
                throw new AssertionError("The engine never comes to rest.");
            }
        }
    }
}
