package io.github.horovod4j.kvstore;

import static io.github.horovod4j.kvstore.Aggregator.ADD;
import static io.github.horovod4j.kvstore.Partitioning.RANGE;
import static io.github.horovod4j.tensor.DataType.INT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.training.Sgd;
import java.nio.ByteBuffer;
import java.util.Iterator;
import java.util.NoSuchElementException;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class BadCallsTest {
    private static final StoreOptions ASYNC = StoreOptions.of(Mode.ASYNCHRONOUS);

    private static void assertRefused(ThrowingCallable call, String... words) {
        assertThatThrownBy(call).isInstanceOf(OperationFailedException.class).hasMessageContainingAll(words);
    }

    @ParameterizedTest
    @EnumSource
    @SuppressWarnings("NullAway")
    void aBadCallFailsAloneAndChangesNothing(Mode mode) {
        InProcessJob.run(2, hvd -> {
            // Only the first server knows "half", so a push by it must be undone there.
            StoreOptions options = StoreOptions.of(mode).withRealFunction("real", Math::hypot);
            try (KvStore store =
                    KvStore.open(hvd, hvd.rank() == 0 ? options.withIntegerFunction("half", Long::sum) : options)) {
                Table table = store.create("counts", INT32, RANGE, 4, 1);
                Tensor two = Tensor.wrap(new int[] {1, 1});
                Cells ends = Cells.rows(0, 3);
                if (hvd.rank() == 1) {
                    assertRefused(() -> store.table("count"), "no table \"count\"", "nearest is \"counts\"");
                    assertRefused(() -> table.push(Cells.rows(0, 4), two, ADD), "\"counts\"", "rank 1", "row 4 is out");
                    assertRefused(() -> table.pullAsync(Cells.rows(-1)).join(), "row -1 is out of range");
                    assertRefused(() -> table.pull(Cells.rowRange(3, 5)), "rows 3 to 5");
                    assertRefused(() -> table.pull(Cells.elements(new long[] {0}, new long[] {1})), "column 1");
                    assertRefused(() -> table.pull(Cells.elements(new long[2], new long[1])), "2 rows for 1 columns");
                    assertRefused(() -> table.push(Cells.all(), two, ADD), "INT32[4, 1], not INT32[2]");
                    assertRefused(() -> table.push(ends, two.reshape(1, 2), ADD), "INT32[2, 1], not INT32[1, 2]");
                    assertRefused(() -> table.push(ends, Tensor.wrap(new float[2]), ADD), "not FLOAT32[2]");
                    assertRefused(() -> table.push(ends, two, null), "null was given as the aggregator");
                    assertRefused(() -> table.pushPull(ends, two, ADD, null), "null was given as the target");
                    assertRefused(() -> table.push(ends, two, Aggregator.optimizer(Sgd.of(1))), "floating-point");
                    ByteBuffer readOnly = ByteBuffer.allocate(8).asReadOnlyBuffer();
                    assertRefused(() -> table.pull(ends, Tensor.wrap(readOnly, INT32, 2)), "read-only");
                    assertRefused(() -> table.rows(0), "batch size is 0");
                }
                assertRefused(() -> table.push(ends, two, Aggregator.function("half")), "rank 1", "function \"half\"");
                assertRefused(() -> table.push(ends, two, Aggregator.function("real")), "no integer function \"real\"");
                table.push(ends, two, ADD);
                store.barrier();
                assertThat(table.pull(Cells.all()).toIntArray()).containsExactly(2, 0, 0, 2);
            }
        });
    }

    @Test
    void aBadCallOfAllRanksFailsOnAll() {
        InProcessJob.run(2, hvd -> {
            assertRefused(() -> KvStore.open(hvd, StoreOptions.of(Mode.values()[hvd.rank()])), "ASYNCHRONOUS", "[SYNC");
            assertRefused(() -> KvStore.open(hvd, ASYNC.withServers(2 * hvd.rank())), "rank 1", "ranks end at 1");
            try (KvStore store = KvStore.open(hvd, ASYNC)) {
                assertRefused(() -> store.create("t", INT32, RANGE, 1 + hvd.rank()), "INT32[1]", "INT32[2]");
                assertRefused(() -> store.create("t", INT32, RANGE, -hvd.rank()), "rank 1", "negative");
                assertRefused(() -> store.create("t", DataType.INT8, RANGE, 1), "not INT8");
                assertRefused(() -> store.create("t", INT32, RANGE, 1L << 50), "1 TiB");
                assertRefused(() -> store.create("t", INT32, RANGE, 1, 1L << 30), "1 GiB");
                assertRefused(() -> store.create("t".repeat(100_000), INT32, RANGE, 1), "ttt");
                assertRefused(() -> store.destroy("t"), "no table \"t\"");
                Table table = store.create("t", Tensor.wrap(new int[] {7}));
                assertRefused(() -> store.create("t", INT32, RANGE, 1), "exists");
                assertRefused(hvd.rank() == 0 ? store::barrier : () -> store.destroy("t"), "barrier()", "destroy(");
                assertThat(table.pull(Cells.all()).toIntArray()).containsExactly(7);

                store.destroy("t");
                assertThat(store.create("t", INT32, RANGE, 1).pull(Cells.all()).toIntArray())
                        .containsExactly(0);
                assertRefused(() -> table.pull(Cells.all()), "destroyed");
            }
        });
    }

    @Test
    void badOptionsAreRefusedAtOnce() {
        assertThatThrownBy(() -> ASYNC.withStaleness(1)).hasMessageContaining("Only BOUNDED_STALENESS");
        assertThatThrownBy(() -> StoreOptions.of(Mode.BOUNDED_STALENESS).withStaleness(-1))
                .hasMessageContaining("-1");
        assertThatThrownBy(() -> ASYNC.withServers(1, 1)).hasMessageContaining("[1, 1]");
        assertThatThrownBy(ASYNC::withServers).hasMessageContaining("one or more");
        assertThatThrownBy(() -> Aggregator.function("")).hasMessageContaining("1 to 1024");
    }

    @Test
    void aPusherKeepsItsBatchAfterABadUpdateAndTheIteratorSeesEveryRow() {
        InProcessJob.run(2, hvd -> {
            try (KvStore store = KvStore.open(hvd, ASYNC)) {
                Table table = store.create("m", INT32, Partitioning.CYCLIC, 7, 2);
                try (BufferedPusher pusher = table.pusher(ADD, 3)) {
                    for (int row = 0; row < 7; row++) {
                        pusher.push(row, 1, row);
                        assertRefused(() -> pusher.push(7, 0, 1), "row 7");
                        assertRefused(() -> pusher.push(0, 0, 0.5), "is a double");
                        assertRefused(() -> pusher.push(0, 0, 1L << 31), "does not fit");
                    }
                }
                store.barrier();

                Iterator<Tensor> rows = table.rows(3);
                for (int row = 0; row < 7; row++) {
                    Tensor values = rows.next();
                    assertThat(values.shape()).containsExactly(2);
                    assertThat(values.toIntArray()).containsExactly(0, 2 * row);
                }
                assertThatThrownBy(rows::next).isInstanceOf(NoSuchElementException.class);
            }
        });
    }
}
