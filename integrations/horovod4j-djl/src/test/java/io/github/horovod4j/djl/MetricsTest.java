package io.github.horovod4j.djl;

import static io.github.horovod4j.djl.Rig.sgd;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ai.djl.Model;
import ai.djl.metric.Metric;
import ai.djl.metric.Metrics;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDList;
import ai.djl.ndarray.types.DataType;
import ai.djl.training.DefaultTrainingConfig;
import ai.djl.training.EasyTrain;
import ai.djl.training.Trainer;
import ai.djl.training.TrainingConfig;
import ai.djl.training.dataset.BatchSampler;
import ai.djl.training.dataset.Sampler;
import ai.djl.training.dataset.SequenceSampler;
import ai.djl.training.evaluator.Coverage;
import ai.djl.training.evaluator.Evaluator;
import ai.djl.training.evaluator.IndexEvaluator;
import ai.djl.training.listener.EarlyStoppingListener;
import ai.djl.training.listener.EvaluatorTrainingListener;
import ai.djl.training.loss.Loss;
import ai.djl.training.loss.SimpleCompositeLoss;
import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.training.Replicas;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Every rank reads the figures that one process would. */
@ExtendWith(Offline.class)
class MetricsTest {
    private static final String VALIDATE = EvaluatorTrainingListener.VALIDATE_EPOCH;

    /** The median error, for which it keeps every error. */
    static final class Median extends Evaluator {
        private final Map<String, List<Float>> errors = new HashMap<>();

        Median() {
            super("median");
        }

        @Override
        public NDArray evaluate(NDList labels, NDList predictions) {
            return labels.head().sub(predictions.head()).abs();
        }

        @Override
        public void addAccumulator(String key) {
            errors.put(key, new ArrayList<>());
        }

        @Override
        public void updateAccumulator(String key, NDList labels, NDList predictions) {
            for (float error : evaluate(labels, predictions)
                    .toType(DataType.FLOAT32, false)
                    .toFloatArray()) {
                errors.get(key).add(error);
            }
        }

        @Override
        public void resetAccumulator(String key) {
            addAccumulator(key);
        }

        @Override
        public float getAccumulator(String key) {
            return errors.get(key).stream()
                    .sorted()
                    .skip(errors.get(key).size() / 2)
                    .findFirst()
                    .orElse(Float.NaN);
        }
    }

    private static Loss lossOf(String name, BinaryOperator<NDArray> ofLabelsAndPredictions) {
        return new Loss(name) {
            @Override
            public NDArray evaluate(NDList labels, NDList predictions) {
                return ofLabelsAndPredictions.apply(labels.head(), predictions.head());
            }
        };
    }

    private static DefaultTrainingConfig config(Loss loss) {
        DefaultTrainingConfig config = new DefaultTrainingConfig(loss)
                .optOptimizer(sgd(0))
                .addEvaluator(new Coverage())
                .addEvaluator(new IndexEvaluator(Loss.l1Loss(), 0))
                .addEvaluator(new Median())
                .addEvaluator(lossOf(
                        "root",
                        (labels, predictions) ->
                                labels.sub(predictions).square().mean().sqrt()))
                .addTrainingListeners(new EvaluatorTrainingListener());
        config.getInitializers().addAll(Rig.config(sgd(0), 0).getInitializers());
        return config;
    }

    static Stream<Named<Supplier<Loss>>> losses() {
        return Stream.of(
                Named.of("a mean", Loss::l2Loss),
                Named.of(
                        "composite",
                        () -> new SimpleCompositeLoss().addLoss(Loss.l2Loss()).addLoss(Loss.l1Loss())),
                Named.of(
                        "for each sample",
                        () -> lossOf(
                                "each",
                                (labels, predictions) -> labels.sub(predictions)
                                        .square()
                                        .mean(new int[] {1})
                                        .div(9))));
    }

    /** Returns the figures of two epochs, of each batch, and of a test after them. */
    private static double[] figures(Trainer trainer, IntFunction<Sampler> samplerOf) throws Exception {
        trainer.setMetrics(new Metrics());
        trainer.initialize(Rig.INPUT);
        Model model = trainer.getModel();
        EasyTrain.fit(
                trainer, 2, Rig.dataset(model, 16, samplerOf.apply(16)), Rig.dataset(model, 8, samplerOf.apply(8)));
        EasyTrain.evaluateDataset(trainer, Rig.dataset(model, 11, samplerOf.apply(11)));
        DoubleStream logged = trainer.getMetrics().getMetricNames().stream()
                .filter(name -> name.matches("(train|validate)_.*"))
                .sorted()
                .flatMap(name -> trainer.getMetrics().getMetric(name).stream())
                .mapToDouble(Metric::getValue);
        return DoubleStream.concat(
                        logged, trainer.getEvaluators().stream().mapToDouble(each -> each.getAccumulator(VALIDATE)))
                .toArray();
    }

    @ParameterizedTest
    @MethodSource("losses")
    void meansAndOtherFiguresAreThoseOfOneProcess(Supplier<Loss> loss) throws Exception {
        List<double[]> ranks = InProcessJob.call(3, hvd -> {
            try (Model model = Rig.model(Rig.network(4));
                    Trainer trainer = new DistributedTrainer(hvd, model, config(loss.get()))) {
                return figures(trainer, count -> DistributedSampler.inOrder(hvd, count, 7));
            }
        });

        try (Model model = Rig.model(Rig.network(4));
                Trainer trainer = model.newTrainer(config(loss.get()))) {
            double[] expected = figures(trainer, count -> new BatchSampler(new SequenceSampler(), 7));
            assertThat(expected).hasSize(55);
            Rig.assertAlikeAndNear(ranks, expected, 1e-5);
        }
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void someRanksMayValidateAllTheDataAlone(int validatingRanks) {
        List<Map<String, Float>> figures = InProcessJob.call(2, hvd -> {
            try (Model model = Rig.model(Rig.network(4));
                    DistributedTrainer trainer = new DistributedTrainer(hvd, model, config(Loss.l2Loss()))) {
                trainer.initialize(Rig.INPUT);
                if (hvd.rank() < validatingRanks) {
                    EasyTrain.evaluateDataset(
                            trainer, Rig.dataset(model, 8, new BatchSampler(new SequenceSampler(), 3)));
                }
                float own = trainer.getEvaluators().get(2).getAccumulator(VALIDATE);
                trainer.withState(state -> Replicas.check(hvd, state));
                trainer.notifyListeners(listener -> listener.onEpoch(trainer));

                assertThat(trainer.getTrainingResult().getValidateEvaluation("median"))
                        .isEqualTo((float) hvd.broadcast(own, 0))
                        .isPositive();
                return trainer.getTrainingResult().getEvaluations();
            }
        });

        assertThat(figures.get(1)).isEqualTo(figures.get(0));
    }

    @Test
    void figuresThatCannotBeCombinedAreRefused() {
        InProcessJob.run(2, hvd -> {
            try (Model model = Rig.model(Rig.network(4));
                    Trainer trainer = new DistributedTrainer(hvd, model, config(Loss.l2Loss()))) {
                trainer.initialize(Rig.INPUT);
                EasyTrain.evaluateDataset(
                        trainer, Rig.dataset(model, 4 + hvd.rank(), new BatchSampler(new SequenceSampler(), 3)));

                assertThatIllegalStateException()
                        .isThrownBy(() -> trainer.notifyListeners(listener -> listener.onEpoch(trainer)))
                        .withMessageContainingAll("\"median\"", "DistributedSampler");
            }
        });
    }

    @Test
    void anEpochsFiguresAreRestoredAndOneThatCannotBeIsNaN() {
        InProcessJob.run(2, hvd -> {
            try (Model model = Rig.model(Rig.network(4));
                    Model fresh = Rig.model(Rig.network(4));
                    DistributedTrainer original = new DistributedTrainer(hvd, model, config(Loss.l2Loss()));
                    DistributedTrainer resumed = new DistributedTrainer(
                            hvd, fresh, config(Loss.l2Loss()).addEvaluator(Loss.hingeLoss()))) {
                original.initialize(Rig.INPUT);
                resumed.initialize(Rig.INPUT);
                EasyTrain.evaluateDataset(original, Rig.dataset(model, 8, DistributedSampler.inOrder(hvd, 8, 3)));

                original.withState(
                        from -> resumed.withState(to -> to.forEach((name, tensor) -> tensor.copyFrom(from.get(name)))));

                Map<String, Float> expected = new HashMap<>();
                original.getEvaluators().forEach(each -> expected.put(each.getName(), each.getAccumulator(VALIDATE)));
                assertThat(expected.values()).hasSize(5).doesNotContain(Float.NaN);
                expected.putAll(Map.of("median", Float.NaN, "HingeLoss", Float.NaN));
                assertThat(resumed.getEvaluators().stream()
                                .map(each -> Map.entry(each.getName(), each.getAccumulator(VALIDATE))))
                        .containsExactlyInAnyOrderElementsOf(expected.entrySet());
            }
        });
    }

    @Test
    void whenOneRanksTimeIsUpAllStop() {
        InProcessJob.run(2, hvd -> {
            TrainingConfig config = Rig.config(sgd(0), 0)
                    .addTrainingListeners(EarlyStoppingListener.builder()
                            .optMaxDuration(Duration.ofDays(hvd.rank()))
                            .build());
            try (Model model = Rig.model(Rig.network(4));
                    Trainer trainer = new DistributedTrainer(hvd, model, config)) {
                assertThatThrownBy(() -> EasyTrain.fit(
                                trainer, 3, Rig.dataset(model, 4, DistributedSampler.inOrder(hvd, 4, 4)), null))
                        .isInstanceOf(EarlyStoppingListener.EarlyStoppedException.class);
            }
        });
    }
}
