package io.github.horovod4j.kvstore;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.checkpoint.CheckpointFolder;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.training.AdaGrad;
import io.github.horovod4j.training.Adam;
import io.github.horovod4j.training.Sgd;
import io.github.horovod4j.training.UpdateRule;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class OptimizerTest {
    private static final int ROWS = 7;
    private static final int WIDTH = 10;

    static Stream<UpdateRule> rules() {
        return Stream.of(
                Sgd.of(0.1).withMomentum(0.9).withNesterov(true).withWeightDecay(0.01),
                Adam.of(0.1).withBetas(0.8, 0.9).withEpsilon(1e-3).withWeightDecay(0.01),
                AdaGrad.of(0.1).withEpsilon(1e-3));
    }

    /** Applies a rule to the rows that have a gradient, as one process would. */
    private static final class Model {
        final Tensor weights = Tensor.allocate(DataType.FLOAT64, ROWS, WIDTH);
        final List<Tensor> slots =
                List.of(Tensor.allocate(DataType.FLOAT64, ROWS, WIDTH), Tensor.allocate(DataType.FLOAT64, ROWS, WIDTH));
        long steps;

        void step(UpdateRule rule, List<Gradient> gradients) {
            steps++;
            Map<Long, double[]> means = new TreeMap<>();
            for (Gradient gradient : gradients) {
                for (int i = 0; i < gradient.values.elementCount(); i++) {
                    means.computeIfAbsent(gradient.rows.get(i / WIDTH), unused -> new double[WIDTH])[i % WIDTH] +=
                            gradient.values.getDouble(i) / gradients.size();
                }
            }
            means.forEach((row, mean) -> rule.apply(
                    weights.slice(row, row + 1),
                    Tensor.wrap(mean),
                    slots.stream()
                            .limit(rule.slotNames().size())
                            .map(slot -> slot.slice(row, row + 1))
                            .toList(),
                    steps));
        }
    }

    private record Gradient(List<Long> rows, Tensor values) {
        static Gradient of(int step, int rank) {
            Random random = new Random(100L * step + rank);
            return new Gradient(
                    random.longs(4, 0, ROWS).boxed().toList(),
                    Tensor.wrap(random.doubles(4 * WIDTH, -1, 1).toArray()));
        }

        void pushTo(Table table, UpdateRule rule) {
            table.push(Cells.rows(rows.stream().mapToLong(row -> row).toArray()), values, Aggregator.optimizer(rule));
        }
    }

    private static void assertHolds(Table table, Model model) {
        assertThat(table.pull(Cells.all()).toDoubleArray())
                .containsExactly(model.weights.toDoubleArray(), within(1e-12));
    }

    @ParameterizedTest
    @MethodSource("rules")
    void aRoundStepsOnceByTheMeanOfSparseRowsAtTheCurrentRate(UpdateRule rule) {
        InProcessJob.run(3, hvd -> {
            try (KvStore store = KvStore.open(hvd, StoreOptions.of(Mode.SYNCHRONOUS))) {
                Table table = store.create("w", DataType.FLOAT64, Partitioning.CYCLIC, ROWS, WIDTH);
                Model model = new Model();
                for (int step = 1; step <= 6; step++) {
                    UpdateRule now = rule.withLearningRate(0.1 / step);
                    Gradient.of(step, hvd.rank()).pushTo(table, now);
                    model.step(now, List.of(Gradient.of(step, 0), Gradient.of(step, 1), Gradient.of(step, 2)));
                    assertHolds(table, model);
                }
            }
        });
    }

    @ParameterizedTest
    @MethodSource("rules")
    void eachAsynchronousPushIsAStepAndACheckpointResumesOnOtherRanks(UpdateRule rule, @TempDir Path path) {
        for (int size : new int[] {3, 2, 4}) {
            InProcessJob.run(size, hvd -> {
                try (KvStore store = KvStore.open(hvd, StoreOptions.of(Mode.ASYNCHRONOUS));
                        CheckpointFolder folder = CheckpointFolder.open(path)) {
                    Table table = store.create("w/1", DataType.FLOAT64, Partitioning.values()[size % 2], ROWS, WIDTH);
                    store.create("empty", DataType.INT32, Partitioning.RANGE, 0);
                    OptionalLong saved = store.load(folder);
                    assertThat(saved.isPresent()).isEqualTo(size != 3);
                    Model model = new Model();
                    for (int step = 1; step <= saved.orElse(0) + 4; step++) {
                        UpdateRule now = rule.withLearningRate(0.1 / step);
                        model.step(now, List.of(Gradient.of(step, 0)));
                        if (step > saved.orElse(0) && step % size == hvd.rank()) {
                            Gradient.of(step, 0).pushTo(table, now);
                        }
                        store.barrier();
                    }
                    assertHolds(table, model);
                    store.save(folder, model.steps);
                }
            });
        }
    }

    @Test
    void aCheckpointOfOtherTablesIsRefusedEverywhereAndChangesNothing(@TempDir Path path) {
        InProcessJob.run(2, hvd -> {
            try (KvStore store = KvStore.open(hvd, StoreOptions.of(Mode.ASYNCHRONOUS));
                    CheckpointFolder folder = CheckpointFolder.open(path)) {
                Table kept = store.create("a", Tensor.wrap(new int[] {1, 2}));
                store.save(folder, 0);
                kept.push(Cells.all(), Tensor.wrap(new int[] {5, 6}), Aggregator.REPLACE);
                store.create("b", DataType.INT32, Partitioning.RANGE, 3);

                assertThatThrownBy(() -> store.load(folder))
                        .isInstanceOf(OperationFailedException.class)
                        .hasMessageContainingAll("rank 0", "/b\" is missing");
                assertThat(kept.pull(Cells.all()).toIntArray()).containsExactly(5, 6);
                store.destroy("b");
                assertThat(store.load(folder)).hasValue(0);
                assertThat(kept.pull(Cells.all()).toIntArray()).containsExactly(1, 2);
            }
        });
    }
}
