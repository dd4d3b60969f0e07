package io.github.horovod4j.internal.store;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.engine.Access;
import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.internal.store.CellSelection.Slice;
import io.github.horovod4j.internal.store.StoreConfig.Consistency;
import io.github.horovod4j.internal.store.StoreConfig.Functions;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.training.Sgd;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Rank 0 is a real server. Rank 1 is a real client, whose requests are not what the protocol says. */
class MalformedRequestTest {
    private static final TableLayout LAYOUT = new TableLayout(DataType.INT64, Shape.of(4), false, 1);
    private static final Update ADD = Update.of(Update.Kind.ADD);

    static Stream<Rpc> requests() {
        return Stream.of(
                Rpc.unary(0, Rpc.Type.PUSH_PULL, out -> {}, in -> {}),
                Rpc.unary(0, Rpc.Type.PUSH_PULL, out -> out.number(99), in -> {}),
                Rpc.unary(
                        0,
                        Rpc.Type.PUSH_PULL,
                        new PushPull.Header(ADD, "", false, true, true, Integer.MAX_VALUE, 9)::write,
                        in -> {}),
                Rpc.unary(0, Rpc.Type.CLOCK, out -> out.number(0).number(5), in -> {}),
                Rpc.unary(
                        0,
                        Rpc.Type.CREATE,
                        out -> out.text("t").number(0).numbers(new long[] {-1}).flag(true),
                        in -> {}),
                Rpc.unary(0, Rpc.Type.RESET_OPTIMIZER, out -> out.number(0).number(1000), in -> {}),
                transfer(4, ADD, ""),
                transfer(-1, ADD, ""),
                transfer(0, ADD, "velocity"),
                transfer(0, new Update(Update.Kind.GRADIENT, "", Sgd.of(1)), ""));
    }

    private static Rpc transfer(long start, Update update, String slot) {
        PushPull.Arguments cargo = new PushPull.Arguments(update, slot, Tensor.wrap(new long[1]), null);
        return new PushPull(0, new Slice(1, 1, run -> 0, run -> start), cargo, DataType.INT64);
    }

    @ParameterizedTest
    @MethodSource("requests")
    void failsTheJobAndNamesTheSender(Rpc request) {
        InProcessJob.run(2, hvd -> {
            StoreConfig config =
                    new StoreConfig(List.of(0), Consistency.ASYNCHRONOUS, 0, new Functions(Map.of(), Map.of()));
            Store store = new Store(Access.jobOf(hvd), config, "");

            assertThatThrownBy(() -> {
                        RemoteTable entry = store.create("t", () -> LAYOUT, null);
                        if (hvd.rank() == 1) {
                            entry.runDirectly("a request", List.of(request));
                        }
                        store.barrier("the end");
                    })
                    .isInstanceOf(JobFailedException.class)
                    .hasMessageContaining("rank 1 sent a malformed message");
        });
    }
}
