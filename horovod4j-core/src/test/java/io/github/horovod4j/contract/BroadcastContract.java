package io.github.horovod4j.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.CallOption;
import io.github.horovod4j.Handle;
import io.github.horovod4j.Horovod;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.stream.IntStream;

/** What broadcast and barrier promise. */
final class BroadcastContract {
    private BroadcastContract() {}

    static void everyTypeFromEveryRoot(Horovod hvd) {
        long seed = 0;
        for (DataType type : DataType.values()) {
            for (int length : new int[] {0, 1, 1001, 70_003}) {
                int root = (int) (++seed % hvd.size());
                Tensor blocking = hvd.broadcast("blocking", Model.input(type, length, hvd.rank(), seed), root);
                Tensor async = hvd.broadcastAsync("async", Model.input(type, length, hvd.rank(), seed), root)
                        .await();
                Tensor expected = Model.input(type, length, root, seed);
                Model.assertSame(blocking, expected);
                Model.assertSame(async, expected);
            }
        }
    }

    static void manyRootsAtOnce(Horovod hvd) {
        List<Handle<Tensor>> handles = IntStream.range(0, 30)
                .mapToObj(i -> hvd.broadcastAsync(
                        "weights " + i, Model.input(DataType.FLOAT32, 999L * i, hvd.rank(), i), i % hvd.size()))
                .toList();
        for (int i = 0; i < handles.size(); i++) {
            Model.assertSame(handles.get(i).await(), Model.input(DataType.FLOAT32, 999L * i, i % hvd.size(), i));
        }
    }

    static void theRootMayBeReadOnly(Horovod hvd) {
        ByteBuffer bytes = ByteBuffer.allocate(4).putInt(0, 7 + hvd.rank());
        Tensor tensor = Tensor.wrap(hvd.rank() == 0 ? bytes.asReadOnlyBuffer() : bytes, DataType.INT32);
        assertThat(hvd.broadcast("constant", tensor, 0).getLong(0)).isEqualTo(7);
    }

    /** Ranks share a host in these tests, and so a clock. */
    static void nobodyLeavesABarrierBeforeAllHaveArrived(Horovod hvd) {
        for (int late = 0; late < hvd.size(); late++) {
            if (hvd.rank() == late) {
                Model.input(DataType.FLOAT32, 100_000, 0, 0);
            }
            long arrivedNanos = System.nanoTime();
            hvd.barrier();
            long leftNanos = System.nanoTime();
            assertThat(leftNanos).isGreaterThanOrEqualTo(hvd.allreduce(arrivedNanos, ReduceOp.MAX));
        }
    }

    static void aReadOnlyRootFusesWithATensorThatHasAnOutput(Horovod hvd) {
        ByteBuffer bytes = ByteBuffer.allocate(4).putInt(0, 7 + hvd.rank());
        Tensor constant = Tensor.wrap(hvd.rank() == 0 ? bytes.asReadOnlyBuffer() : bytes, DataType.INT32);
        for (int round = 0; round < 10; round++) {
            Handle<Tensor> first = hvd.broadcastAsync("constant", constant, 0);
            Handle<Tensor> second =
                    hvd.broadcastAsync("copy", Tensor.wrap(new int[] {5}), 0, CallOption.into(Tensor.wrap(new int[1])));
            assertThat(List.of(first.await().getLong(0), second.await().getLong(0)))
                    .containsExactly(7L, 5L);
        }
    }
}
