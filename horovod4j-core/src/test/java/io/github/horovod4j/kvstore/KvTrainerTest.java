package io.github.horovod4j.kvstore;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.training.Adam;
import io.github.horovod4j.training.Sgd;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class KvTrainerTest {
    private static final Sgd RULE = Sgd.of(0.5).withMomentum(0.5);

    /** The table in the Javadoc and the manual. */
    @ParameterizedTest
    @CsvSource({
        "SYNCHRONOUS, true, store, store, worker",
        "SYNCHRONOUS, false, caller, no update rule, caller",
        "ASYNCHRONOUS, true, store, store, is false",
        "ASYNCHRONOUS, false, no update rule, no update rule, is false",
        "BOUNDED_STALENESS, true, store, store, is false",
        "BOUNDED_STALENESS, false, no update rule, no update rule, is false"
    })
    void theUpdateRunsWhereTheTableSays(Mode mode, boolean optimizer, String unset, String yes, String no) {
        TrainerOptions options = optimizer ? TrainerOptions.defaults().withRule(RULE) : TrainerOptions.defaults();
        InProcessJob.run(2, hvd -> {
            check(hvd, mode, options, unset);
            check(hvd, mode, options.withUpdateOnKvStore(true), yes);
            check(hvd, mode, options.withUpdateOnKvStore(false), no);
        });
    }

    private static void check(Horovod hvd, Mode mode, TrainerOptions options, String where) {
        float[] weights = {10 + hvd.rank()};
        Map<String, Tensor> model = Map.of("w", Tensor.wrap(weights));
        try (KvStore store = KvStore.open(hvd, StoreOptions.of(mode))) {
            if (where.contains(" ")) {
                assertThatThrownBy(() -> KvTrainer.create(store, model, options))
                        .isInstanceOf(OperationFailedException.class)
                        .hasMessageContaining(where)
                        .hasMessageFindingMatch("Give one|Leave it unset");
                return;
            }
            KvTrainer trainer = KvTrainer.create(store, model, options);
            assertThat(weights).containsExactly(10);
            assertThat(trainer.updatesOnKvStore()).isEqualTo(where.equals("store"));
            float[] gradient = {mode == Mode.SYNCHRONOUS ? 1 + 2 * hvd.rank() : 2};
            store.barrier();
            trainer.step(Map.of("w", Tensor.wrap(gradient)));
            store.barrier();
            trainer.pull();

            // One step by the mean, or else two with the velocities 2 and 3.
            assertThat(weights).containsExactly(where.equals("caller") ? 10 : mode == Mode.SYNCHRONOUS ? 9 : 7.5f);
            assertThat(trainer.sharedState()).hasSize(where.equals("worker") ? 2 : 0);
            if (!where.equals("store")) {
                assertThat(gradient).containsExactly(2);
            }
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aNewRateTakesEffectAndABadStepPushesNothing(boolean onStore) {
        InProcessJob.run(2, hvd -> {
            float[] a = {0};
            Tensor one = Tensor.wrap(new float[] {1});
            try (KvStore store = KvStore.open(hvd, StoreOptions.of(Mode.SYNCHRONOUS))) {
                KvTrainer trainer = KvTrainer.create(
                        store,
                        Map.of("a", Tensor.wrap(a), "b", Tensor.wrap(new float[1])),
                        TrainerOptions.defaults().withRule(RULE).withUpdateOnKvStore(onStore));

                assertThatThrownBy(() -> trainer.step(Map.of("a", one))).hasMessageContaining("[a, b]");
                assertThatThrownBy(() -> trainer.step(Map.of("a", one, "b", Tensor.wrap(new float[2]))))
                        .hasMessageContaining("gradient of \"b\" must be FLOAT32[1], not FLOAT32[2]");
                assertThatThrownBy(() -> trainer.setRule(Adam.of(1))).hasMessageContaining("cannot take over");
                trainer.setRule(RULE.withLearningRate(4));
                trainer.step(Map.of("a", one, "b", Tensor.wrap(new float[1])));
                assertThat(a).containsExactly(-4);
            }
        });
    }
}
