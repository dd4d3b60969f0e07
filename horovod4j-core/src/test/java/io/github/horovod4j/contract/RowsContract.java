package io.github.horovod4j.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.AlltoallResult;
import io.github.horovod4j.CallOption;
import io.github.horovod4j.Horovod;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.SparseRows;
import io.github.horovod4j.tensor.Tensor;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** What the collectives that move rows promise: allgather, gather, scatter and alltoall. */
final class RowsContract {
    private RowsContract() {}

    /** Some ranks have no rows, and at the larger scale some have several blocks of them. */
    private static long rowsOf(int rank, int scale) {
        return (rank * 5L + 1) % 3 * scale + rank % 2;
    }

    private static List<Tensor> all(Horovod hvd, DataType type, int scale) {
        return IntStream.range(0, hvd.size())
                .mapToObj(rank -> Model.rows(type, rowsOf(rank, scale), 3, rank, scale))
                .toList();
    }

    static void allgatherAndGatherOfUnevenRows(Horovod hvd) {
        for (DataType type : DataType.values()) {
            for (int scale : type == DataType.INT64 ? new int[] {0, 7, 15_001} : new int[] {7}) {
                List<Tensor> inputs = all(hvd, type, scale);
                Tensor expected = Model.concatenate(inputs);
                int root = type.ordinal() % hvd.size();
                Model.assertSame(hvd.allgather("all", inputs.get(hvd.rank())), expected);
                Model.assertSame(
                        hvd.gatherAsync("root", inputs.get(hvd.rank()), root).await(),
                        hvd.rank() == root ? expected : expected.slice(0, 0));
            }
        }
    }

    static void scalarsAreRowsAndRowsMayBeEmpty(Horovod hvd) {
        assertThat(hvd.allgather("scalar", Tensor.wrap(new int[] {hvd.rank()}).reshape())
                        .toIntArray())
                .isEqualTo(IntStream.range(0, hvd.size()).toArray());
        assertThat(hvd.allgather("hollow", Tensor.allocate(DataType.INT8, 2, 0)).shape())
                .containsExactly(2L * hvd.size(), 0);
    }

    static void groupedAllgatherOfMixedTypes(Horovod hvd) {
        List<Tensor> bytes = all(hvd, DataType.UINT8, 3);
        List<Tensor> doubles = all(hvd, DataType.FLOAT64, 11);
        List<Tensor> results = hvd.groupedAllgatherAsync(
                        "group", List.of(bytes.get(hvd.rank()), doubles.get(hvd.rank())))
                .await();
        Model.assertSame(results.get(0), Model.concatenate(bytes));
        Model.assertSame(results.get(1), Model.concatenate(doubles));
    }

    static void scatterEvenlyOrBySplits(Horovod hvd) {
        int root = hvd.size() / 2;
        long[] splits = IntStream.range(0, hvd.size())
                .mapToLong(rank -> rowsOf(rank, 9_001))
                .toArray();
        Tensor whole = Model.rows(DataType.FLOAT32, LongStream.of(splits).sum(), 5, root, 1);
        Tensor own = hvd.rank() == root ? whole : Tensor.allocate(DataType.FLOAT32, 0, 5);
        Model.assertSame(
                hvd.scatter("even", own, root),
                Model.share(whole, Model.evenSplits(whole.shape()[0], hvd.size()), hvd.rank()));
        Model.assertSame(
                hvd.scatter("split", own, root, CallOption.splits(splits)), Model.share(whole, splits, hvd.rank()));
    }

    static void alltoallBySplits(Horovod hvd) {
        for (int scale : new int[] {1, 12_001}) {
            IntFunction<long[]> splitsOf = from -> IntStream.range(0, hvd.size())
                    .mapToLong(to -> rowsOf(2 * from + to, scale))
                    .toArray();
            IntFunction<Tensor> inputOf = from -> Model.rows(
                    DataType.INT32, LongStream.of(splitsOf.apply(from)).sum() + from % 2, 2, from, scale);
            AlltoallResult result = hvd.alltoall("shuffle", inputOf.apply(hvd.rank()), splitsOf.apply(hvd.rank()));

            List<Tensor> parts = IntStream.range(0, hvd.size())
                    .mapToObj(from -> Model.share(inputOf.apply(from), splitsOf.apply(from), hvd.rank()))
                    .toList();
            Model.assertSame(result.tensor(), Model.concatenate(parts));
            assertThat(result.receivedSplits())
                    .isEqualTo(parts.stream().mapToLong(part -> part.shape()[0]).toArray());
        }
    }

    static void alltoallEvenly(Horovod hvd) {
        Tensor own = Tensor.wrap(
                IntStream.range(0, hvd.size()).map(to -> 100 * hvd.rank() + to).toArray());
        assertThat(hvd.alltoall("even", own).tensor().toIntArray())
                .isEqualTo(IntStream.range(0, hvd.size())
                        .map(from -> 100 * from + hvd.rank())
                        .toArray());
        if (hvd.size() > 1) {
            Model.assertFails(
                    hvd,
                    () -> hvd.alltoall("even", hvd.rank() == 0 ? own.slice(0, 1) : own),
                    0,
                    "1 rows do not divide");
        }
    }

    static void anOutputIsFilledAsFarAsNeeded(Horovod hvd) {
        Tensor own = Tensor.wrap(new long[] {hvd.rank() + 1});
        Tensor exact = Tensor.allocate(DataType.INT64, hvd.size());
        assertThat(hvd.allgather("exact", own, CallOption.into(exact))).isSameAs(exact);
        long[] roomy = new long[hvd.size() + 1];
        Model.assertSame(hvd.allgather("roomy", own, CallOption.into(Tensor.wrap(roomy))), exact);
        assertThat(roomy)
                .startsWith(LongStream.rangeClosed(1, hvd.size()).toArray())
                .endsWith(0);
    }

    static void rowsThatDoNotFitFailOnAllRanks(Horovod hvd) {
        int last = hvd.size() - 1;
        boolean odd = hvd.rank() == last;
        Tensor rows = Tensor.allocate(DataType.INT32, hvd.size(), 2);
        long[] ones = LongStream.generate(() -> 1).limit(hvd.size()).toArray();
        Tensor output = Tensor.allocate(DataType.INT32, (long) hvd.size() * hvd.size() - (odd ? 1 : 0), 2);
        Model.assertFails(
                hvd, () -> hvd.allgather("x", rows, CallOption.into(output)), last, "rank " + last + " would receive");
        for (long bad : new long[] {2, -1, Long.MAX_VALUE}) {
            long[] splits = ones.clone();
            splits[0] = odd ? bad : 1;
            Model.assertFails(
                    hvd, () -> hvd.alltoall("x", rows, splits), last, "do not fit the " + hvd.size() + " rows");
        }
        Model.assertFails(hvd, () -> hvd.alltoall("x", rows, odd ? new long[0] : ones), last, "has 0 splits");
        Model.assertFails(
                hvd,
                () -> hvd.allgather("x", rows, odd ? CallOption.prescale(2) : CallOption.into(output)),
                last,
                "CallOption.prescale does not apply to allgather");
        if (last > 0) {
            Model.assertFails(
                    hvd,
                    () -> hvd.allgather("x", odd ? rows.reshape(2L * hvd.size(), 1) : rows),
                    last,
                    "INT32[*, 2]",
                    "INT32[*, 1]");
        }
    }

    static void sparseRowsAreMergedByIndex(Horovod hvd) {
        SparseRows own = new SparseRows(
                Tensor.wrap(new long[] {1L << 40, hvd.rank(), 1L << 40}),
                Tensor.wrap(new float[] {1, 2, hvd.size(), 0, 3, 4}, 3, 2));
        SparseRows mean = hvd.sparseAllreduce("embedding", own, ReduceOp.AVERAGE);

        assertThat(mean.indices().toLongArray())
                .startsWith(LongStream.range(0, hvd.size()).toArray())
                .endsWith(1L << 40)
                .hasSize(hvd.size() + 1);
        assertThat(mean.rows().toFloatArray()).startsWith(1, 0).endsWith(1, 0, 4, 6);
        assertThat(hvd.sparseAllreduce("scaled", own, ReduceOp.SUM, CallOption.postscale(0.5))
                        .rows()
                        .toFloatArray())
                .endsWith(2f * hvd.size(), 3f * hvd.size());
        SparseRows negative = new SparseRows(Tensor.wrap(new long[] {0, 1, hvd.rank() - 1}), own.rows());
        Model.assertFails(hvd, () -> hvd.sparseAllreduce("bad", negative, ReduceOp.SUM), 0, "indices is negative");
        SparseRows none = new SparseRows(Tensor.wrap(new int[0]), Tensor.wrap(new int[0], 0, 4));
        assertThat(hvd.sparseAllreduceAsync("none", none, ReduceOp.SUM)
                        .await()
                        .rows()
                        .shape())
                .containsExactly(0, 4);
    }
}
