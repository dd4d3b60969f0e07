package io.github.horovod4j.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.CallOption;
import io.github.horovod4j.Horovod;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** What the reductions other than a plain allreduce promise. */
final class ReductionContract {
    private ReductionContract() {}

    static void reduceScatterAndReduceAndScan(Horovod hvd) {
        long seed = 0;
        for (DataType type : DataType.values()) {
            for (ReduceOp op : AllreduceContract.OPS.stream()
                    .filter(candidate -> Model.accepts(type, candidate))
                    .toList()) {
                long rows = ++seed % 25 == 17 ? 50_001 : seed % 12;
                List<Tensor> inputs = Model.inputs(type, rows * 3, hvd.size(), seed).stream()
                        .map(input -> input.reshape(rows, 3))
                        .toList();
                Tensor own = inputs.get(hvd.rank());
                long[] splits = Model.evenSplits(rows, hvd.size());
                Tensor share = hvd.reduceScatter("scatter", own, op);
                assertThat(share.shape()).containsExactly(splits[hvd.rank()], 3);
                Model.assertReduced(
                        share,
                        inputs.stream()
                                .map(input -> Model.share(input, splits, hvd.rank()))
                                .toList(),
                        op);

                int root = (int) (seed % hvd.size());
                Tensor reduced = hvd.reduceAsync("reduce", Model.rows(type, rows, 3, hvd.rank(), seed), op, root)
                        .await();
                Model.assertReduced(reduced, hvd.rank() == root ? inputs : List.of(own), op);

                Tensor scanned = op == ReduceOp.AVERAGE
                        ? null
                        : hvd.exclusiveScan("scan", Model.rows(type, rows, 3, hvd.rank(), seed), op);
                if (scanned != null && hvd.rank() > 0) {
                    Model.assertReduced(scanned, inputs.subList(0, hvd.rank()), op);
                }
            }
        }
    }

    static void aScanStartsFromTheIdentity(Horovod hvd) {
        Tensor ones = Tensor.allocate(DataType.FLOAT32, 40_000);
        LongStream.range(0, 40_000).forEach(i -> ones.setDouble(i, 1));
        assertThat(hvd.exclusiveScan("offsets", ones, ReduceOp.SUM).toFloatArray())
                .containsOnly(hvd.rank());
        Tensor least =
                hvd.exclusiveScan("least", Tensor.wrap(new byte[] {7}).reinterpret(DataType.UINT8), ReduceOp.MIN);
        assertThat(least.getLong(0)).isEqualTo(hvd.rank() == 0 ? 255 : 7);
    }

    static void reduceScatterBySplitsAndInGroups(Horovod hvd) {
        long[] splits = LongStream.range(0, hvd.size())
                .map(rank -> rank % 3 * 70_001 + 1 - rank % 2)
                .toArray();
        List<Tensor> inputs =
                Model.inputs(DataType.FLOAT32, LongStream.of(splits).sum(), hvd.size(), 1);
        Tensor output = Tensor.allocate(DataType.FLOAT32, splits[hvd.rank()]);
        assertThat(hvd.reduceScatter(
                        "split",
                        inputs.get(hvd.rank()),
                        ReduceOp.SUM,
                        CallOption.splits(splits),
                        CallOption.into(output)))
                .isSameAs(output);
        Model.assertReduced(
                output,
                inputs.stream()
                        .map(input -> Model.share(input, splits, hvd.rank()))
                        .toList(),
                ReduceOp.SUM);

        Tensor counts = Tensor.wrap(IntStream.range(0, hvd.size()).toArray());
        List<Tensor> shares =
                hvd.groupedReduceScatter("group", List.of(counts, Tensor.wrap(new double[] {2})), ReduceOp.SUM);
        assertThat(shares.get(0).toIntArray()).containsExactly(hvd.rank() * hvd.size());
        assertThat(shares.get(1).toDoubleArray())
                .isEqualTo(hvd.rank() == 0 ? new double[] {2.0 * hvd.size()} : new double[0]);
    }

    static void groupedAllreduceIntoOutputs(Horovod hvd) {
        List<DataType> types = List.of(DataType.FLOAT16, DataType.INT64, DataType.FLOAT16, DataType.FLOAT32);
        List<Tensor> inputs = IntStream.range(0, 4)
                .mapToObj(i -> Model.input(types.get(i), 11_111L * i, hvd.rank(), i))
                .toList();
        List<Tensor> outputs = inputs.stream()
                .map(input -> Tensor.allocate(input.dataType(), input.shape()))
                .toList();
        assertThat(hvd.groupedAllreduce("group", inputs, ReduceOp.AVERAGE, CallOption.into(outputs)))
                .isEqualTo(outputs);
        for (int i = 0; i < inputs.size(); i++) {
            Model.assertAllreduced(hvd, outputs.get(i), ReduceOp.AVERAGE, i);
            Model.assertSame(inputs.get(i), Model.input(types.get(i), 11_111L * i, hvd.rank(), i));
        }
        assertThat(hvd.groupedAllreduce("empty", List.of(), ReduceOp.SUM)).isEmpty();
    }

    static void broadcastIntoAnOutput(Horovod hvd) {
        for (int length : new int[] {3, 70_000}) {
            Tensor output = Tensor.allocate(DataType.INT32, length);
            hvd.broadcast("copy", Model.input(DataType.INT32, length, hvd.rank(), 0), 0, CallOption.into(output));
            Model.assertSame(output, Model.input(DataType.INT32, length, 0, 0));
        }
    }

    static void scalesBeforeAndAfter(Horovod hvd) {
        for (int length : new int[] {1, 20_000}) {
            assertThat(scaled(hvd, DataType.FLOAT16, length, 60_000, ReduceOp.SUM, 4, 1.0 / 4 / hvd.size()))
                    .isEqualTo(60_000);
            assertThat(scaled(hvd, DataType.FLOAT64, length, hvd.rank() + 1, ReduceOp.MAX, -2, 3))
                    .isEqualTo(-6);
            assertThat(scaled(hvd, DataType.INT8, length, -101, ReduceOp.AVERAGE, 2.5, 0.25))
                    .isEqualTo(-63);
            assertThat(scaled(hvd, DataType.INT64, length, (1L << 60) + 3, ReduceOp.AVERAGE, 0.5, 2))
                    .isEqualTo((1L << 60) + 2);
        }
    }

    private static long scaled(
            Horovod hvd, DataType type, int length, long value, ReduceOp op, double before, double after) {
        Tensor tensor = Tensor.allocate(type, length);
        tensor.setLong(length - 1, value);
        return hvd.allreduce("scaled", tensor, op, CallOption.prescale(before), CallOption.postscale(after))
                .getLong(length - 1);
    }

    static void adasumMatchesItsFormula(Horovod hvd) {
        for (DataType type : List.of(DataType.FLOAT64, DataType.FLOAT32, DataType.FLOAT16)) {
            int length = type == DataType.FLOAT64 ? 40_001 : 50;
            List<double[]> level = new ArrayList<>();
            Model.inputs(type, length, hvd.size(), 3).forEach(input -> level.add(input.toDoubleArray()));
            while (level.size() > 1) {
                for (int i = 0; i + 1 < level.size(); i++) {
                    level.set(i, adasum(level.get(i), level.remove(i + 1)));
                }
            }
            Tensor result = hvd.allreduce("adasum", Model.input(type, length, hvd.rank(), 3), ReduceOp.ADASUM);
            double scale = DoubleStream.of(level.get(0)).map(Math::abs).max().orElseThrow();
            double precision = Map.of(DataType.FLOAT64, 1e-12, DataType.FLOAT32, 1e-6, DataType.FLOAT16, 0x1.1p-11)
                    .get(type);
            double error = IntStream.range(0, length)
                    .mapToDouble(i -> Math.abs(result.getDouble(i) - level.get(0)[i]))
                    .max()
                    .orElseThrow();
            assertThat(error).isLessThanOrEqualTo(scale * precision);
            assertThat(hvd.broadcast(Model.hash(result), 0)).isEqualTo(Model.hash(result));
        }
        assertThat(hvd.allreduce(new float[] {3, -4}, ReduceOp.ADASUM))
                .as("parallel tensors are averaged")
                .containsExactly(3, -4);
        assertThat(hvd.allreduce(new float[2], ReduceOp.ADASUM)).containsOnly(0);
    }

    private static double[] adasum(double[] a, double[] b) {
        double aWeight = 1 - dot(a, b) / (2 * dot(a, a));
        double bWeight = 1 - dot(a, b) / (2 * dot(b, b));
        return IntStream.range(0, a.length)
                .mapToDouble(i -> aWeight * a[i] + bWeight * b[i])
                .toArray();
    }

    private static double dot(double[] a, double[] b) {
        return IntStream.range(0, a.length).mapToDouble(i -> a[i] * b[i]).sum();
    }

    static void disagreementOnAnyArgumentFailsAllRanks(Horovod hvd) {
        int last = hvd.size() - 1;
        int odd = hvd.rank() == last ? 1 : 0;
        Tensor two = Tensor.wrap(new float[2]);
        Model.assertFails(
                hvd,
                () -> hvd.allreduce("x", odd == 1 ? Tensor.wrap(new int[2]) : two, ReduceOp.ADASUM),
                last,
                "ADASUM takes floating-point");
        Model.assertFails(
                hvd,
                () -> hvd.allreduce("x", two, ReduceOp.SUM, CallOption.into(Tensor.wrap(new float[2 + odd]))),
                last,
                "its output is FLOAT32[3]");
        if (last == 0) {
            return;
        }
        long[] splits = new long[hvd.size()];
        splits[odd] = 2;
        List<Tensor> many = IntStream.range(0, 30)
                .mapToObj(i -> Tensor.wrap(new float[i == 20 ? 77 + odd : 1]))
                .toList();
        Model.assertFails(
                hvd,
                () -> hvd.allreduce("x", two, ReduceOp.SUM, CallOption.prescale(1 + odd)),
                last,
                "(SUM)",
                "(SUM, prescale 2.0)");
        Model.assertFails(hvd, () -> hvd.reduce("x", two, ReduceOp.SUM, odd), last, "root 0", "root 1");
        Model.assertFails(
                hvd,
                () -> hvd.reduceScatter("x", two, ReduceOp.SUM, CallOption.splits(splits)),
                last,
                "splits [2, 0",
                "splits [0, 2");
        Model.assertFails(
                hvd,
                () -> hvd.groupedAllreduce("x", many, ReduceOp.SUM),
                last,
                "from number 20 on: FLOAT32[77]",
                "FLOAT32[78]");
    }
}
