package io.github.horovod4j.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.Handle;
import io.github.horovod4j.Horovod;
import io.github.horovod4j.internal.transport.Tuning;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.Fabric;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** What allreduce promises. */
final class AllreduceContract {
    static final List<ReduceOp> OPS =
            List.of(ReduceOp.AVERAGE, ReduceOp.SUM, ReduceOp.MIN, ReduceOp.MAX, ReduceOp.PRODUCT);

    private AllreduceContract() {}

    /** A blocking call of a small tensor ends inside the negotiation, and an async one goes round the ring. */
    static void everyTypeAndOperation(Horovod hvd) {
        long seed = 0;
        for (DataType type : DataType.values()) {
            for (ReduceOp op : OPS.stream()
                    .filter(candidate -> Model.accepts(type, candidate))
                    .toList()) {
                for (int length : new int[] {0, 1, 5, 1025, 9001}) {
                    Tensor blocking = Model.input(type, length, hvd.rank(), ++seed);
                    assertThat(hvd.allreduce("blocking", blocking, op)).isSameAs(blocking);
                    Model.assertAllreduced(hvd, blocking, op, seed);
                    Tensor async = Model.input(type, length, hvd.rank(), ++seed);
                    assertThat(hvd.allreduceAsync("async", async, op).await()).isSameAs(async);
                    Model.assertAllreduced(hvd, async, op, seed);
                }
            }
        }
    }

    static void edgesOfPacketsAndBlocks(Horovod hvd) {
        long seed = 0;
        for (Tuning tuning : List.of(Tuning.MEMORY, Tuning.LOOPBACK, Tuning.NETWORK)) {
            int packet = tuning.data().slotBytes() / Float.BYTES;
            int block = packet * tuning.packetsPerChunk() * hvd.size();
            int eager = tuning.eagerBytes() / Float.BYTES / Math.max(1, hvd.size() - 1);
            for (int edge : new int[] {eager, packet, block}) {
                for (int length = edge - 1; length <= edge + 1; length++) {
                    assertSumsExactly(hvd, length, ++seed % 2 == 0);
                }
            }
        }
    }

    /** Whole numbers add exactly in any order, which makes a large tensor quick to check. */
    private static void assertSumsExactly(Horovod hvd, int length, boolean offHeap) {
        float[] values = sawTooth(length, hvd.rank() + 1);
        Tensor tensor =
                offHeap ? Tensor.allocate(DataType.FLOAT32, length).copyFrom(Tensor.wrap(values)) : Tensor.wrap(values);
        float[] sums = hvd.allreduce("edge", tensor, ReduceOp.SUM).toFloatArray();
        assertThat(Arrays.mismatch(sums, sawTooth(length, hvd.size() * (hvd.size() + 1) / 2)))
                .as("the first wrong sum of %d", length)
                .isNegative();
    }

    private static float[] sawTooth(int length, int factor) {
        int period = 10_007;
        float[] values = new float[length];
        for (int i = 0; i < Math.min(length, period); i++) {
            values[i] = (i + 1) * factor;
        }
        for (int i = period; i < length; i += period) {
            System.arraycopy(values, 0, values, i, Math.min(period, length - i));
        }
        return values;
    }

    /** These travel wider than they are stored, so their packets hold fewer elements than they could. */
    static void widenedTypesOverSeveralBlocks(Horovod hvd) {
        long seed = 0;
        for (DataType type : List.of(DataType.INT8, DataType.INT64, DataType.BFLOAT16)) {
            Tensor tensor = Model.input(type, 150_001, hvd.rank(), ++seed);
            Model.assertAllreduced(hvd, hvd.allreduce("wide", tensor, ReduceOp.AVERAGE), ReduceOp.AVERAGE, seed);
        }
    }

    /** Tensors of several kinds and sizes are ready together, so this also covers fusion and the name cache. */
    static void shuffledOrder(Horovod hvd) {
        List<DataType> types = List.of(DataType.FLOAT32, DataType.INT16, DataType.FLOAT32, DataType.FLOAT64);
        for (int round = 0; round < 3; round++) {
            List<Integer> order =
                    new ArrayList<>(IntStream.range(0, 120).boxed().toList());
            Collections.shuffle(order, new Random(31L * round + hvd.rank()));
            SortedMap<Integer, Handle<Tensor>> handles = new TreeMap<>();
            for (int i : order) {
                Tensor tensor = Model.input(
                        types.get(i % 4), i % 40 == 2 ? 70_001 : i * 7 % 300, hvd.rank(), 1000L * round + i);
                handles.put(i, hvd.allreduceAsync("layer " + i, tensor, OPS.get(i % 3)));
            }
            for (int i : handles.keySet()) {
                Model.assertAllreduced(hvd, handles.get(i).await(), OPS.get(i % 3), 1000L * round + i);
            }
        }
    }

    static void namedCallsFromManyThreads(Horovod hvd) {
        Fabric.onThreads(4, thread -> {
            for (int step = 0; step < 40; step++) {
                long[] values = new long[step % 4 == 0 ? 20_000 : 3];
                Arrays.fill(values, 100L * thread + step + hvd.rank());
                hvd.allreduce("thread " + thread, Tensor.wrap(values), ReduceOp.MAX);
                assertThat(LongStream.of(values).distinct()).containsExactly(100L * thread + step + hvd.size() - 1);
            }
            return thread;
        });
    }

    static void nanHasTheSameBitsEverywhere(Horovod hvd) {
        for (ReduceOp op : OPS) {
            for (int length : new int[] {16, 40_000}) {
                float[] values = new float[length];
                Arrays.fill(
                        values, Float.intBitsToFloat((hvd.rank() % 2 == 0 ? 0x7fc0_0000 : 0xffc0_0000) + hvd.rank()));
                values[0] = hvd.rank() == hvd.size() - 1 ? Float.NaN : 1;
                hvd.allreduce(values, op);
                assertThat(values[0]).as("NaN wins %s", op).isNaN();
                long hash = Model.hash(Tensor.wrap(values));
                assertThat(hvd.broadcast(hash, 0)).isEqualTo(hash);
            }
        }
    }

    static void halfPrecisionAveragesNeitherOverflowNorVanish(Horovod hvd) {
        for (double value : new double[] {60_000, 0x1p-24}) {
            Tensor half = Tensor.allocate(DataType.FLOAT16);
            half.setDouble(0, value);
            assertThat(hvd.allreduce("half", half, ReduceOp.AVERAGE).getDouble(0))
                    .isEqualTo(value);
            assertThat(hvd.allreduceAsync("half", half, ReduceOp.AVERAGE)
                            .await()
                            .getDouble(0))
                    .isEqualTo(value);
        }
    }

    static void shortForms(Horovod hvd) {
        int last = hvd.size() - 1;
        assertThat(hvd.allreduce(new float[] {hvd.rank(), 2})).containsExactly(last / 2f, 2);
        assertThat(hvd.allreduce(new double[] {hvd.rank()})).containsExactly(last / 2.0);
        assertThat(hvd.allreduce(hvd.rank())).isEqualTo(last / 2.0);
        assertThat(hvd.allreduce(new int[] {1}, ReduceOp.SUM)).containsExactly(hvd.size());
        assertThat(hvd.allreduce(Long.MAX_VALUE - hvd.rank(), ReduceOp.MIN)).isEqualTo(Long.MAX_VALUE - last);
        assertThat(hvd.allreduce(Long.MIN_VALUE, ReduceOp.AVERAGE)).isEqualTo(Long.MIN_VALUE);
        assertThat(hvd.broadcast(hvd.rank() + 0.5, last)).isEqualTo(last + 0.5);
        assertThat(hvd.broadcast(new byte[] {(byte) hvd.rank()}, last)).containsExactly(last);
    }
}
