package io.github.horovod4j.training;

import static io.github.horovod4j.training.Models.floats;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.github.horovod4j.Communicator;
import io.github.horovod4j.Horovod;
import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.internal.join.JoinHooks;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import java.lang.ref.WeakReference;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Training on ranks that run out of data at different steps. */
class JoinTest {
    private static final Sgd RULE = Sgd.of(1);

    private static void step(DistributedOptimizer optimizer, int times, float gradient) {
        IntStream.range(0, times).forEach(step -> optimizer.step(Map.of("w", floats(gradient))));
    }

    /** Returns the weights, and no optimizer. */
    private static Tensor train(Communicator ranks, int steps, float gradient) {
        Tensor weight = floats(0);
        step(new DistributedOptimizer(ranks, Map.of("w", weight), RULE), steps, gradient);
        return weight;
    }

    private static void collectGarbage() {
        WeakReference<Object> garbage = new WeakReference<>(new Object());
        await().pollInterval(Duration.ofMillis(2)).until(() -> {
            System.gc();
            return garbage.refersTo(null);
        });
    }

    @ParameterizedTest
    @MethodSource("io.github.horovod4j.training.DistributedOptimizerTest#ways")
    void allRanksEndWithOneModelAndCanGoOn(GradientOptions options) {
        InProcessJob.run(3, hvd -> {
            Tensor weights = Tensor.allocate(DataType.BFLOAT16, 9, 9);
            Map<String, Tensor> model = Map.of("w", weights, "running mean", floats(0));
            DistributedOptimizer optimizer = new DistributedOptimizer(hvd, model, Adam.of(0.1), options);
            for (int epoch = 0; epoch < 3; epoch++) {
                for (int step = 0; step < 4 * ((hvd.rank() + epoch) % 3); step++) {
                    optimizer.setLearningRate(optimizer.rule().learningRate() * 0.9);
                    optimizer.step(Map.of("w", Models.gaussian(step + hvd.rank(), 9, 9)));
                    model.get("running mean").setDouble(0, step);
                }
                hvd.join();

                Replicas.check(hvd, Checkpoints.stateOf(model, Map.of("optimizer", optimizer)));
                assertThat(model.get("running mean").getDouble(0)).isEqualTo(7);
                assertThat(weights.toFloatArray()).isNotEqualTo(new float[81]);
            }
        });
    }

    @Test
    void eachStepIsByTheRanksThatStillHaveData() {
        InProcessJob.run(3, hvd -> {
            Tensor weight = train(hvd, new int[] {0, 3, 1}[hvd.rank()], 2 * hvd.rank());
            hvd.join();

            assertThat(weight.getDouble(0)).isEqualTo(-3 - 2 - 2);
        });
    }

    @Test
    void averagesOfReplicasAndMetricsLeaveOutAJoinedRank() {
        InProcessJob.run(3, hvd -> {
            if (hvd.rank() > 0) {
                Tensor runningMean = floats(2 * hvd.rank());
                Replicas.average(hvd, Map.of("mean", runningMean));

                assertThat(runningMean.getDouble(0)).isEqualTo(3);
                assertThat(Metrics.average(hvd, Map.of("loss", hvd.rank()))).containsEntry("loss", 1.5);
            }
            hvd.join();
        });
    }

    @Test
    void theModelsOfProcessSetsCatchUpAmongTheirMembers() {
        InProcessJob.run(3, hvd -> {
            List<Communicator> sets = List.of(
                    hvd.addProcessSet(1, 2), hvd.addProcessSet(1, 2), hvd.split(0, -hvd.rank()), hvd.split(0, 0), hvd);
            List<Tensor> weights = sets.stream().map(set -> floats(0)).toList();
            // Rank 0 makes an optimizer for the sets that it is not in, too.
            List<DistributedOptimizer> optimizers = IntStream.range(0, sets.size())
                    .mapToObj(at -> new DistributedOptimizer(sets.get(at), Map.of("w", weights.get(at)), RULE))
                    .toList();
            for (int batch = 0; batch < hvd.rank(); batch++) {
                optimizers.forEach(optimizer -> step(optimizer, 1, 1 + optimizers.indexOf(optimizer)));
            }
            hvd.join();

            assertThat(weights.stream().map(weight -> (int) weight.getLong(0)))
                    .isEqualTo(hvd.rank() == 0 ? List.of(0, 0, -6, -8, -10) : List.of(-2, -4, -6, -8, -10));
        });
    }

    @Test
    void aRankWithoutDataNeedNotMakeTheModel() {
        InProcessJob.run(3, hvd -> {
            Tensor weight = hvd.rank() == 0 ? floats(0) : train(hvd, hvd.rank(), 1);

            assertThat(hvd.join()).isEqualTo(2);
            assertThat(weight.getLong(0)).isEqualTo(hvd.rank() == 0 ? 0 : -2);
        });
    }

    @Test
    void twoModelsCatchUpThoughTheProgramKeepsOnlyTheirWeights() {
        InProcessJob.run(2, hvd -> {
            List<Tensor> weights = trainTwoInTurn(hvd);
            collectGarbage();
            hvd.join();

            assertThat(weights.stream().map(weight -> weight.getLong(0))).containsExactly(-2L, -6L);
        });
    }

    private static List<Tensor> trainTwoInTurn(Horovod hvd) {
        List<Tensor> weights = List.of(floats(0), floats(0));
        DistributedOptimizer generator = new DistributedOptimizer(hvd, Map.of("w", weights.get(0)), RULE);
        DistributedOptimizer critic = new DistributedOptimizer(hvd, Map.of("w", weights.get(1)), RULE);
        for (int batch = 0; batch <= hvd.rank(); batch++) {
            step(generator, 1, 1);
            step(critic, 1, 3);
        }
        return weights;
    }

    @Test
    void anOptimizerThatAnotherHasReplacedIsLetGo() {
        InProcessJob.run(2, hvd -> {
            WeakReference<Tensor> first = new WeakReference<>(train(hvd, 1, 1));
            Tensor second = train(hvd, 1 + hvd.rank(), 1);
            hvd.join();

            assertThat(second.getDouble(0)).isEqualTo(-2);
            collectGarbage();
            assertThat(first.get()).isNull();
        });
    }

    @Test
    void modelsThatAreMadeAndDroppedInALoopAreForgottenButNotOneThatLives() {
        InProcessJob.run(1, hvd -> {
            JoinHooks hooks = JoinHooks.of(hvd);
            try (JoinHooks.Hook live = hooks.add("live", root -> {})) {
                live.stepped();
                IntStream.range(0, 10_000)
                        .forEach(
                                trial -> hooks.add("trial " + trial, root -> {}).stepped());
                collectGarbage();

                List<JoinHooks.Progress> progress = hooks.takeProgress();
                assertThat(progress)
                        .hasSizeLessThan(2000)
                        .anyMatch(model -> model.id().equals("live 1") && model.stepCount() == 1);
                assertThat(progress)
                        .filteredOn(model -> model.broadcastFrom().isPresent())
                        .hasSizeLessThan(20);
            }
        });
    }

    @Test
    void aModelThatIsClosedBeforeItCatchesUpFailsTheJoinOnEveryRank() {
        InProcessJob.run(2, hvd -> {
            List<Integer> roots = new ArrayList<>();
            JoinHooks.Hook hook = JoinHooks.of(hvd).add("trainer", roots::add);
            if (hvd.rank() == 0) {
                hook.stepped();
            } else {
                hook.close();
            }

            assertThatThrownBy(hvd::join)
                    .isInstanceOf(OperationFailedException.class)
                    .hasMessageContaining("rank 1 has closed or dropped its optimizer");
            hvd.join();
            assertThat(roots).isEmpty();
        });
    }

    @Test
    void nothingIsBroadcastIfNoRankHasMissedAStep() {
        InProcessJob.run(2, hvd -> {
            List<Integer> roots = new ArrayList<>();
            try (JoinHooks.Hook hook = JoinHooks.of(hvd).add("trainer", roots::add)) {
                hook.stepped();
                hvd.join();
                assertThat(roots).isEmpty();

                IntStream.range(0, hvd.rank()).forEach(step -> hook.stepped());
                hvd.join();
                hvd.join();
                assertThat(roots).containsExactly(1);
            }
        });
    }
}
