package io.github.horovod4j.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.CallOption;
import io.github.horovod4j.Handle;
import io.github.horovod4j.Horovod;
import io.github.horovod4j.ProcessSet;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** What join promises. */
final class JoinContract {
    private JoinContract() {}

    /** Rank 0 has no batch, and the rank in the middle the most. */
    private static int batchesOf(int rank, int size) {
        return rank == size / 2 ? 5 : rank % 4;
    }

    static void unevenShardsFinishTogether(Horovod hvd) {
        for (int batch = 0; batch < batchesOf(hvd.rank(), hvd.size()); batch++) {
            int now = batch;
            int[] active = IntStream.range(0, hvd.size())
                    .filter(rank -> now < batchesOf(rank, hvd.size()))
                    .toArray();
            long seed = 100L * batch;
            for (DataType type : List.of(
                    DataType.FLOAT32,
                    DataType.FLOAT16,
                    DataType.UINT8,
                    DataType.INT16,
                    DataType.INT64,
                    DataType.BOOL)) {
                for (ReduceOp op : AllreduceContract.OPS.stream()
                        .filter(candidate -> Model.accepts(type, candidate))
                        .toList()) {
                    long own = ++seed;
                    int length = seed % 2 == 0 ? 9 : seed % 31 == 0 ? 70_001 : 1500;
                    CallOption[] options = op == ReduceOp.AVERAGE
                            ? new CallOption[] {CallOption.overActiveRanks()}
                            : new CallOption[0];
                    Tensor tensor = Model.input(type, length, hvd.rank(), seed);
                    Tensor result = length == 9
                            ? hvd.allreduce("grad", tensor, op, options)
                            : hvd.allreduceAsync("grad", tensor, op, options).await();
                    Model.assertReduced(
                            result,
                            IntStream.of(active)
                                    .mapToObj(rank -> Model.input(type, length, rank, own))
                                    .toList(),
                            op);
                }
            }
            assertThat(hvd.allreduce((double) hvd.size()))
                    .as("an average divides by the full size")
                    .isEqualTo(active.length);
            assertThat(hvd.allgather("who", Tensor.wrap(new int[] {hvd.rank()})).toIntArray())
                    .isEqualTo(active);
            assertThat(hvd.allreduce(new float[] {2, 1}, ReduceOp.ADASUM)).containsExactly(2, 1);
            IntFunction<Tensor> maps = rank -> Model.rows(DataType.INT64, 3, 2, rank, 0);
            Model.assertSame(
                    hvd.allreduce("maps", maps.apply(hvd.rank()), CustomContract.COMPOSE),
                    CustomContract.composed(IntStream.of(active).mapToObj(maps).toList()));
            Model.assertSame(
                    hvd.broadcast("large", Model.input(DataType.INT32, 30_000, hvd.rank(), 0), active[0]),
                    Model.input(DataType.INT32, 30_000, active[0], 0));
            hvd.barrier();
        }
        assertThat(hvd.join()).isEqualTo(hvd.size() / 2);
        assertThat(hvd.allreduce(1, ReduceOp.SUM)).isEqualTo(hvd.size());
    }

    static void whatNeedsAJoinedRankFailsAlone(Horovod hvd) {
        if (hvd.rank() > 0) {
            Tensor rows = Tensor.wrap(new int[hvd.size()]);
            Model.assertFails(hvd, () -> hvd.broadcast("x", rows, 0), 0, "rank 0 is its root, and has joined");
            Model.assertFails(hvd, () -> hvd.reduceScatter("x", rows, ReduceOp.SUM), 0, "rank 0 has joined");
            Model.assertFails(hvd, () -> hvd.addProcessSet(1), 0, "rank 0 has joined");
            Model.assertFails(hvd, () -> hvd.split(0, 0), 0, "rank 0 has joined");
        }
        hvd.join();
    }

    static void joinsFollowOneAnotherAndReachIntoProcessSets(Horovod hvd) {
        ProcessSet parity = hvd.split(hvd.rank() % 2, 0);
        for (int epoch = 0; epoch < 10; epoch++) {
            Handle<Tensor> unawaited = null;
            if (hvd.rank() == epoch % hvd.size()) {
                assertThat(parity.allreduce(1, ReduceOp.SUM)).isOne();
                unawaited = hvd.allreduceAsync("late", Tensor.wrap(new int[] {epoch}), ReduceOp.MIN);
            }
            assertThat(hvd.join()).isEqualTo(epoch % hvd.size());
            if (unawaited != null) {
                assertThat(unawaited.isDone()).isTrue();
                assertThat(unawaited.await().getLong(0)).isEqualTo(epoch);
            }
        }
        hvd.removeProcessSet(parity);
    }

    static void aScanStartsAtTheFirstRankStillWorking(Horovod hvd) {
        if (hvd.rank() > 0) {
            Tensor least = hvd.exclusiveScan(
                    "least", Tensor.wrap(new int[] {hvd.rank()}), ReduceOp.MIN, CallOption.prescale(2));
            assertThat(least.getLong(0)).isEqualTo(hvd.rank() == 1 ? Integer.MAX_VALUE : 2);
        }
        hvd.join();
    }
}
