package io.github.horovod4j.internal.store;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.engine.Access;
import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.training.Sgd;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Rank 0 is a real server. Rank 1 is a real client, whose questions are not what the protocol says. */
class MalformedQuestionTest {
    private static final TableLayout LAYOUT = new TableLayout(DataType.INT64, Shape.of(4), false, 1);
    private static final Change ADD = Change.of(Change.Kind.ADD);

    static Stream<Leg> questions() {
        return Stream.of(
                Leg.note(0, Verb.MOVE, out -> {}, in -> {}),
                Leg.note(0, Verb.MOVE, out -> out.number(99), in -> {}),
                Leg.note(0, Verb.MOVE, new Piece(ADD, "", false, true, true, Integer.MAX_VALUE, 9)::write, in -> {}),
                Leg.note(0, Verb.CLOCK, out -> out.number(0).number(5), in -> {}),
                Leg.note(
                        0,
                        Verb.CREATE,
                        out -> out.text("t").number(0).numbers(new long[] {-1}).flag(true),
                        in -> {}),
                Leg.note(0, Verb.RESET, out -> out.number(0).number(1000), in -> {}),
                transfer(4, ADD, ""),
                transfer(-1, ADD, ""),
                transfer(0, ADD, "velocity"),
                transfer(0, new Change(Change.Kind.GRADIENT, "", Sgd.of(1)), ""));
    }

    private static Leg transfer(long start, Change change, String slot) {
        ShareTransfer.Cargo cargo = new ShareTransfer.Cargo(change, slot, Tensor.wrap(new long[1]), null);
        return new ShareTransfer(0, new Share(1, 1, run -> 0, run -> start), cargo, DataType.INT64);
    }

    @ParameterizedTest
    @MethodSource("questions")
    void failsTheJobAndNamesTheSender(Leg question) {
        InProcessJob.run(2, hvd -> {
            StoreTerms terms = new StoreTerms(List.of(0), StoreTerms.ASYNCHRONOUS);
            Store store = new Store(Access.jobOf(hvd), terms, "", new Functions(Map.of(), Map.of()));

            assertThatThrownBy(() -> {
                        RemoteTable entry = store.create("t", () -> LAYOUT, null);
                        if (hvd.rank() == 1) {
                            entry.administer("a question", List.of(question));
                        }
                        store.agree("the end");
                    })
                    .isInstanceOf(JobFailedException.class)
                    .hasMessageContaining("rank 1 sent a malformed message");
        });
    }
}
