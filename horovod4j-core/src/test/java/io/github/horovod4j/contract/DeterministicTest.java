package io.github.horovod4j.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.Handle;
import io.github.horovod4j.Horovod;
import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.Fabric;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** With HOROVOD_DETERMINISTIC a sum has the bits of a serial loop, whatever else differs from run to run. */
class DeterministicTest {
    private static final int TENSORS = 24;

    private static Tensor input(int index, int rank) {
        return Model.input(
                index % 3 == 0 ? DataType.FLOAT64 : DataType.FLOAT32,
                index % 8 == 1 ? 150_001 : 1 + 37L * index,
                rank,
                index);
    }

    private static Tensor serialSum(int index, int ranks) {
        Tensor sum = input(index, 0);
        for (int rank = 1; rank < ranks; rank++) {
            Tensor next = input(index, rank);
            for (long i = 0; i < sum.elementCount(); i++) {
                sum.setDouble(i, sum.getDouble(i) + next.getDouble(i));
            }
        }
        return sum;
    }

    /** Returns each sum's hash. Ranks dawdle at random, so batches differ from run to run. */
    private static List<Long> train(Horovod hvd, long seed) {
        Random random = new Random(seed * 31 + hvd.rank());
        List<Integer> order =
                new ArrayList<>(IntStream.range(0, TENSORS).boxed().toList());
        Collections.shuffle(order, random);
        Map<Integer, Handle<Tensor>> handles = new TreeMap<>();
        for (int index : order) {
            LockSupport.parkNanos(random.nextInt(500_000));
            handles.put(index, hvd.allreduceAsync("tensor " + index, input(index, hvd.rank()), ReduceOp.SUM));
        }
        List<Long> hashes = handles.values().stream()
                .map(handle -> Model.hash(handle.await()))
                .toList();
        for (int index : new int[] {1, 2}) {
            assertThat(Model.hash(hvd.allreduce("blocking", input(index, hvd.rank()), ReduceOp.SUM)))
                    .isEqualTo(hashes.get(index));
            assertThat(Model.hash(hvd.allgather(
                            "whole", hvd.reduceScatter("shares", input(index, hvd.rank()), ReduceOp.SUM))))
                    .isEqualTo(hashes.get(index));
        }
        return hashes;
    }

    @ParameterizedTest
    @CsvSource({"IN_PROCESS, 3", "SHARED_MEMORY, 3", "TCP, 3", "MIXED, 3", "IN_PROCESS, 10"})
    void everyRunGivesTheSerialBits(Fabric fabric, int size) {
        List<Long> serial = IntStream.range(0, TENSORS)
                .mapToObj(index -> Model.hash(serialSum(index, size)))
                .toList();
        for (long threshold : new long[] {0, 2_000, 1 << 27}) {
            Map<String, String> settings =
                    Map.of("HOROVOD_DETERMINISTIC", "1", "HOROVOD_FUSION_THRESHOLD", Long.toString(threshold));
            assertThat(fabric.call(size, settings, hvd -> train(hvd, threshold)))
                    .containsOnly(serial);
        }
    }

    @Test
    void theseInputsDoShowTheOrderOfARing() {
        assertThat(InProcessJob.call(3, hvd -> Model.hash(hvd.allreduce("ring", input(1, hvd.rank()), ReduceOp.SUM))))
                .doesNotContain(Model.hash(serialSum(1, 3)));
    }
}
