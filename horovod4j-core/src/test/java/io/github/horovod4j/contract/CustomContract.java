package io.github.horovod4j.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Reduction;
import io.github.horovod4j.tensor.Tensor;
import java.io.IOException;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** What user-defined reductions promise. */
final class CustomContract {
    /** Each row is a map x -> a*x + b, and composing those does not commute. */
    static final Reduction COMPOSE = Reduction.define("compose", (accumulated, next) -> {
        assertThat(Thread.currentThread().getName()).isEqualTo("hvd-worker");
        compose(accumulated, next);
    });

    private CustomContract() {}

    private static void compose(Tensor accumulated, Tensor next) {
        for (long i = 0; i < accumulated.elementCount(); i += 2) {
            accumulated.setLong(i, next.getLong(i) * accumulated.getLong(i));
            accumulated.setLong(i + 1, next.getLong(i) * accumulated.getLong(i + 1) + next.getLong(i + 1));
        }
    }

    static Tensor composed(List<Tensor> inputs) {
        Tensor result = Model.concatenate(inputs.subList(0, 1));
        inputs.stream().skip(1).forEach(next -> compose(result, next));
        return result;
    }

    static void appliedInRankOrderToWholeRows(Horovod hvd) {
        for (int rows : new int[] {0, 5, 22_000}) {
            IntFunction<Tensor> input = rank -> Model.rows(DataType.INT64, rows, 6, rank, rows);
            Tensor expected =
                    composed(IntStream.range(0, hvd.size()).mapToObj(input).toList());
            Tensor own = input.apply(hvd.rank());
            Model.assertSame(
                    hvd.reduceScatter("share", own, COMPOSE),
                    Model.share(expected, Model.evenSplits(rows, hvd.size()), hvd.rank()));
            Model.assertSame(hvd.reduce("root", input.apply(hvd.rank()), COMPOSE, 0), hvd.rank() == 0 ? expected : own);
            Model.assertSame(hvd.allreduce("all", own, COMPOSE), expected);
        }
    }

    static void oneThatThrowsFailsOnlyItsOperation(Horovod hvd) {
        if (hvd.size() == 1) {
            return;
        }
        Reduction fragile = Reduction.define("fragile", (accumulated, next) -> {
            if (hvd.rank() == 1) {
                throw new IOException("no good");
            }
        });
        int[] values = {hvd.rank()};
        Model.assertFails(
                hvd,
                () -> hvd.allreduce(values, fragile),
                1,
                "\"fragile\" threw on rank 1: java.io.IOException: no good");
        assertThat(values).containsExactly(hvd.rank());
        int last = hvd.size() - 1;
        Model.assertFails(
                hvd,
                () -> hvd.allreduce(values, hvd.rank() == last ? fragile : COMPOSE),
                last,
                "\"fragile\"",
                "\"compose\"");
    }
}
