package io.github.horovod4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.kvstore.Aggregator;
import io.github.horovod4j.kvstore.Cells;
import io.github.horovod4j.kvstore.KvStore;
import io.github.horovod4j.kvstore.Mode;
import io.github.horovod4j.kvstore.StoreOptions;
import io.github.horovod4j.kvstore.Table;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.Fabric;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/** Buffers from an {@code Arena}, which came in Java 22. An earlier Java has only the test of a plain buffer. */
class ArenaTest {
    /** Enough for a socket to borrow. */
    private static final int LENGTH = 1 << 16;

    @TestFactory
    Stream<DynamicTest> buffers() {
        DynamicTest plain = DynamicTest.dynamicTest(
                "a direct buffer works",
                () -> Fabric.TCP.run(2, hvd -> {
                    sums(hvd, ByteBuffer.allocateDirect(LENGTH * Integer.BYTES));
                }));
        return Runtime.version().feature() < 22
                ? Stream.of(plain)
                : Stream.of(
                        plain,
                        DynamicTest.dynamicTest("a shared one works", ArenaTest::shared),
                        DynamicTest.dynamicTest("a confined one is refused", ArenaTest::confined),
                        DynamicTest.dynamicTest("a closed one fails its call alone", ArenaTest::closed));
    }

    private static void shared() {
        Fabric.TCP.run(2, hvd -> {
            try (AutoCloseable arena = arena("ofShared")) {
                sums(hvd, buffer(arena));
            }
        });
    }

    private static void confined() throws Exception {
        try (AutoCloseable arena = arena("ofConfined")) {
            ByteBuffer buffer = buffer(arena);
            for (ByteBuffer view : List.of(buffer, buffer.slice(), buffer.asReadOnlyBuffer())) {
                assertThatIllegalArgumentException()
                        .isThrownBy(() -> wrap(view))
                        .withMessageContainingAll("confined Arena", "Arena.ofShared()");
            }
        }
    }

    private static void closed() throws Exception {
        Tensor closed;
        try (AutoCloseable arena = arena("ofShared")) {
            closed = wrap(buffer(arena));
        }
        InProcessJob.run(2, hvd -> {
            Tensor good = Tensor.wrap(new int[LENGTH]);
            Tensor own = hvd.rank() == 0 ? closed : good;
            List<Runnable> calls = List.of(
                    () -> hvd.allreduceAsync("input", own, ReduceOp.SUM).await(),
                    () -> hvd.allreduce("output", good, ReduceOp.SUM, CallOption.into(own)),
                    () -> hvd.allgather("slice", own.slice(0, 1)),
                    hvd.rank() == 0 ? () -> hvd.send("message", own, 1) : () -> hvd.receive("message", own, 0));
            calls.forEach(call -> assertThatThrownBy(call::run)
                    .isInstanceOf(OperationFailedException.class)
                    .hasMessageContainingAll("rank 0", "Arena that has been closed"));
            try (KvStore store = KvStore.open(hvd, StoreOptions.of(Mode.ASYNCHRONOUS))) {
                Table table = store.create("table", good);
                assertThatThrownBy(() -> table.push(Cells.all(), closed, Aggregator.ADD))
                        .hasMessageContaining("Arena");
                assertThatThrownBy(() -> table.pull(Cells.all(), closed)).hasMessageContaining("Arena");
                assertThatThrownBy(() -> store.create("other", closed)).hasMessageContaining("Arena");
            }
            assertThat(hvd.allreduce(1L, ReduceOp.SUM)).isEqualTo(2);
        });
    }

    /** A future has the coordinator run the call. */
    private static void sums(Horovod hvd, ByteBuffer buffer) {
        Tensor tensor = wrap(buffer);
        tensor.setLong(LENGTH - 1, 3);
        hvd.allreduceAsync("sum", tensor, ReduceOp.SUM).toCompletableFuture().join();
        assertThat(tensor.getLong(LENGTH - 1)).isEqualTo(6);
    }

    private static Tensor wrap(ByteBuffer buffer) {
        return Tensor.wrap(buffer.order(ByteOrder.LITTLE_ENDIAN), DataType.INT32, LENGTH);
    }

    private static AutoCloseable arena(String kind) throws ReflectiveOperationException {
        return (AutoCloseable)
                Class.forName("java.lang.foreign.Arena").getMethod(kind).invoke(null);
    }

    private static ByteBuffer buffer(AutoCloseable arena) throws ReflectiveOperationException {
        Object segment = Class.forName("java.lang.foreign.Arena")
                .getMethod("allocate", long.class)
                .invoke(arena, (long) LENGTH * Integer.BYTES);
        return (ByteBuffer) Class.forName("java.lang.foreign.MemorySegment")
                .getMethod("asByteBuffer")
                .invoke(segment);
    }
}
