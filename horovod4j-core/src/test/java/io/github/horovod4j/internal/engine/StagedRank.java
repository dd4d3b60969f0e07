package io.github.horovod4j.internal.engine;

import io.github.horovod4j.internal.bootstrap.membership.Placement;
import io.github.horovod4j.internal.kernel.Formula;
import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.internal.op.Collective;
import io.github.horovod4j.internal.op.RaggedRows;
import io.github.horovod4j.internal.op.Request;
import io.github.horovod4j.internal.op.RowCounts;
import io.github.horovod4j.internal.op.Signature;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.Properties;

/** A production engine on a {@link StagedTransport}, with a few calls that cover every kind of request. */
final class StagedRank {
    private record Sample(Collective collective, DataType type, Formula formula, int rows, boolean blocking) {
        Sample(Collective collective, int rows, boolean blocking) {
            this(collective, DataType.INT64, Formula.NONE, rows, blocking);
        }
    }

    private static final List<Sample> SAMPLES = List.of(
            new Sample(Collective.JOIN, 1, false),
            new Sample(Collective.ALLREDUCE, 2, true),
            new Sample(Collective.ALLREDUCE, DataType.FLOAT64, Formula.of(ReduceOp.AVERAGE), 9, false),
            new Sample(Collective.ALLREDUCE, DataType.FLOAT64, Formula.of(ReduceOp.ADASUM), 3, false),
            new Sample(Collective.ALLREDUCE, DataType.INT64, new Formula(ReduceOp.SUM, "f", 1, 1, false), 1, false),
            new Sample(Collective.BROADCAST, 1, true),
            new Sample(Collective.BROADCAST, 9, false),
            new Sample(Collective.REDUCE, 3, false),
            new Sample(Collective.REDUCE_SCATTER, 5, false),
            new Sample(Collective.EXCLUSIVE_SCAN, 3, false),
            new Sample(Collective.ALLGATHER, 2, false),
            new Sample(Collective.GATHER, 2, false),
            new Sample(Collective.SCATTER, 7, false),
            new Sample(Collective.ALLTOALL, 7, false),
            new Sample(Collective.BARRIER, 0, true),
            new Sample(Collective.REFUSED, 0, false));

    static final int JOIN = 0;

    /** After those comes a message between ranks 0 and 1, whose pipeline exists only from its first call. */
    static final int MESSAGE = SAMPLES.size();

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
        Pipeline pipeline = isMessage ? engine.world.pairWith(1 - rank) : engine.world.pipeline(Job.UNNAMED);
        Sample sample = number == MESSAGE ? new Sample(Collective.BROADCAST, 2, false) : SAMPLES.get(number);
        String name = number % 2 == 0 ? "even" : "evens";
        Request request = number == JOIN ? Job.joinOf(pipeline) : requestOf(sample, name, pipeline);
        if (pipeline.lockName(request)) {
            engine.submit(request);
            engine.callers.arrive();
            engine.callers.waitFor(request);
        }
    }

    private static Signature signature(Sample sample) {
        if (sample.rows == 0 || sample.collective == Collective.JOIN) {
            return Signature.bare(sample.collective, "");
        }
        Signature.Part part = new Signature.Part(sample.type, Shape.of(sample.collective.isRagged() ? 0 : sample.rows));
        return new Signature(sample.collective, List.of(part), sample.formula, 0, List.of(), "");
    }

    private static Request requestOf(Sample sample, String name, Pipeline pipeline) {
        Tensor input = sample.type == DataType.INT64
                ? Tensor.wrap(new long[sample.rows])
                : Tensor.wrap(new double[sample.rows]);
        Request request = new Request(pipeline, pipeline.cache().intern(name, signature(sample)), List.of(input));
        request.isBlocking = sample.blocking;
        request.function = (accumulated, next) -> {};
        if (sample.collective.isRagged()) {
            long[] offered = sample.collective.dealsRows()
                    ? RaggedRows.evenShares(sample.rows, pipeline.size())
                    : new long[] {sample.rows};
            boolean offers = sample.collective != Collective.SCATTER || pipeline.rank() == 0;
            request.rowCounts = new RowCounts(pipeline.rank(), offers ? offered : new long[0], new long[] {ROOM_ROWS});
            request.outputs = List.of(Tensor.wrap(new long[ROOM_ROWS]));
        }
        return request;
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
