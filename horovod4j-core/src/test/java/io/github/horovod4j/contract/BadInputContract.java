package io.github.horovod4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.horovod4j.CallOption;
import io.github.horovod4j.Handle;
import io.github.horovod4j.Horovod;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;

/** What happens when one rank gets a call wrong: all fail that call alone, and the next one works. */
final class BadInputContract {
    private BadInputContract() {}

    private record Mistake(String shown, Function<Tensor, Tensor> call) {}

    static void mismatchAfterTheCacheIsWarm(Horovod hvd) {
        int odd = hvd.size() - 1;
        for (int length : odd == 0 ? new int[0] : new int[] {6, 60_000}) {
            List<Mistake> mistakes = List.of(
                    new Mistake("allreduce(MAX)", tensor -> hvd.allreduce("grad", tensor, ReduceOp.MAX)),
                    new Mistake("broadcast(root 0)", tensor -> hvd.broadcast("grad", tensor, 0)),
                    new Mistake(
                            "INT32[" + length + "]",
                            tensor -> hvd.allreduce("grad", Tensor.wrap(new int[length]), ReduceOp.SUM)),
                    new Mistake(
                            "FLOAT32[2, " + length / 2 + "]",
                            tensor -> hvd.allreduce("grad", tensor.reshape(2, length / 2), ReduceOp.SUM)),
                    new Mistake("FLOAT32[2]", tensor -> hvd.allreduce("grad", tensor.slice(0, 2), ReduceOp.SUM)));
            for (Mistake mistake : mistakes) {
                assertNextCallWorks(hvd, length);
                Tensor tensor = Model.input(DataType.FLOAT32, length, hvd.rank(), 1);
                OperationFailedException failure = catchThrowableOfType(OperationFailedException.class, () -> {
                    if (hvd.rank() == odd) {
                        mistake.call.apply(tensor);
                    } else {
                        hvd.allreduce("grad", tensor, ReduceOp.SUM);
                    }
                });
                assertThat(failure)
                        .hasMessageContainingAll(
                                "\"grad\"",
                                "rank 0",
                                "allreduce(SUM) on FLOAT32[" + length + "]",
                                "rank " + odd + " called",
                                mistake.shown);
                assertThat(failure.rank()).isEqualTo(odd);
                Model.assertSame(tensor, Model.input(DataType.FLOAT32, length, hvd.rank(), 1));
            }
        }
        assertNextCallWorks(hvd, 6);
    }

    static void aRefusedCallFailsItsPeers(Horovod hvd) {
        Tensor readOnly = Tensor.wrap(ByteBuffer.allocate(24).asReadOnlyBuffer(), DataType.FLOAT32, 6);
        Map<String, Runnable> refusals = new TreeMap<>(Map.of(
                "read-only",
                () -> hvd.allreduceAsync("grad", readOnly, ReduceOp.SUM),
                "the root is -1",
                () -> hvd.broadcastAsync("grad", Tensor.wrap(new float[6]), -1),
                "the root is " + hvd.size(),
                () -> hvd.broadcast("grad", Tensor.wrap(new float[6]), hvd.size()),
                "tensor is null",
                () -> hvd.allreduce("grad", null, ReduceOp.SUM),
                "BOOL has no AVERAGE",
                () -> hvd.allreduce("grad", Tensor.wrap(new boolean[6]), ReduceOp.AVERAGE)));
        int odd = hvd.size() / 2;
        refusals.forEach((why, refused) -> {
            Runnable call =
                    hvd.rank() == odd ? refused : () -> hvd.allreduce("grad", Tensor.wrap(new float[6]), ReduceOp.SUM);
            OperationFailedException failure = catchThrowableOfType(OperationFailedException.class, call::run);
            assertThat(failure).hasMessageContainingAll("\"grad\"", "rank " + odd + " was refused", why);
            assertThat(failure.rank()).isEqualTo(odd);
            assertNextCallWorks(hvd, 6);
        });
    }

    static void aCallThatAllRanksGetWrongIsForgotten(Horovod hvd) {
        for (int i = 0; i < 3; i++) {
            assertThatThrownBy(() -> hvd.broadcast("grad", Tensor.wrap(new float[1]), -1))
                    .isInstanceOf(OperationFailedException.class);
        }
        assertNextCallWorks(hvd, 6);
    }

    static void aPendingNameIsRefusedAndKeepsItsTurn(Horovod hvd) {
        if (hvd.size() == 1) {
            return;
        }
        Tensor first = Tensor.wrap(new int[] {1});
        if (hvd.rank() == 0) {
            Handle<Tensor> pending = hvd.allreduceAsync("grad", first, ReduceOp.SUM);
            assertThatThrownBy(() -> hvd.allreduceAsync("grad", Tensor.wrap(new int[] {10}), ReduceOp.SUM))
                    .isInstanceOf(OperationFailedException.class)
                    .hasMessageContaining("still pending");
            hvd.barrier();
            pending.await();
        } else {
            hvd.barrier();
            hvd.allreduce("grad", first, ReduceOp.SUM);
            assertThatThrownBy(() -> hvd.allreduce("grad", Tensor.wrap(new int[] {10}), ReduceOp.SUM))
                    .isInstanceOf(OperationFailedException.class)
                    .hasMessageContainingAll("rank 0 was refused", "still pending");
        }
        assertThat(first.getLong(0)).isEqualTo(hvd.size());
        assertNextCallWorks(hvd, 6);
    }

    private static void assertNextCallWorks(Horovod hvd, int length) {
        Tensor tensor = hvd.allreduce("grad", Model.input(DataType.FLOAT32, length, hvd.rank(), 2), ReduceOp.SUM);
        Model.assertAllreduced(hvd, tensor, ReduceOp.SUM, 2);
    }

    static void overlappingMemoryAndNullOptionsAreRefused(Horovod hvd) {
        int[] shared = new int[2 * hvd.size()];
        Tensor all = Tensor.wrap(shared);
        Tensor half = Tensor.wrap(shared).slice(0, hvd.size());
        Tensor shifted = all.slice(1, hvd.size() + 1);
        List<Runnable> overlapping = List.of(
                () -> hvd.groupedAllreduce("x", List.of(all, half), ReduceOp.SUM),
                () -> hvd.allreduce(
                        "x", all.slice(0, 2 * hvd.size()), ReduceOp.SUM, CallOption.into((List<Tensor>) null)),
                () -> hvd.reduceScatter("x", all, ReduceOp.SUM, CallOption.splits((long[]) null)),
                () -> hvd.allgather("x", shifted.slice(0, 1), CallOption.into(all)));
        for (Runnable call : overlapping) {
            Model.assertFails(hvd, hvd.rank() == 0 ? call : () -> hvd.allgather("x", half), 0, "rank 0 was refused");
        }
        Tensor otherHalf = all.slice(hvd.size(), 2L * hvd.size());
        assertThat(hvd.groupedAllreduce("x", List.of(half, otherHalf), ReduceOp.SUM))
                .containsExactly(half, otherHalf);
        assertThat(hvd.allreduce("x", all, ReduceOp.SUM, CallOption.into(Tensor.wrap(shared)))
                        .toIntArray())
                .containsOnly(0);
    }

    static void aBadNameShiftsNoOtherCall(Horovod hvd) {
        if (hvd.rank() == 0) {
            assertThatThrownBy(() -> hvd.allreduce("", Tensor.wrap(new int[1]), ReduceOp.SUM))
                    .hasMessageContaining("name is empty");
        }
        assertThat(hvd.allreduce(1, ReduceOp.SUM)).isEqualTo(hvd.size());
    }
}
