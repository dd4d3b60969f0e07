package io.github.horovod4j.checkpoint;

import static io.github.horovod4j.checkpoint.StoredJob.RANKS;
import static io.github.horovod4j.checkpoint.StoredJob.SAVED_STEP;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.training.Adam;
import io.github.horovod4j.training.Checkpoints;
import io.github.horovod4j.training.DistributedOptimizer;
import io.github.horovod4j.training.Sgd;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Resumes the checkpoints that release b40614f wrote of each {@link StoredJob}. */
class MigrationTest {
    private static final int MORE_STEPS = 10;

    @TempDir
    Path path;

    /** Copies it, since a resume marks its folder. */
    private Checkpoint stored(String job) throws Exception {
        Path source = CheckpointFolder.open(Samples.stored("b40614f/" + job))
                .newest()
                .orElseThrow()
                .file();
        Files.copy(source, path.resolve(source.getFileName()));
        return CheckpointFolder.open(path).newest().orElseThrow();
    }

    private StoredJob resumed(Horovod hvd, StoredJob job) {
        assertThat(Checkpoints.resume(hvd, CheckpointFolder.open(path), job.state()))
                .hasValue(SAVED_STEP);
        return job;
    }

    private static Map<String, String> contentsOf(Map<String, Tensor> state) {
        return state.entrySet().stream()
                .collect(Collectors.toMap(
                        Map.Entry::getKey,
                        named -> Arrays.toString(named.getValue().toDoubleArray())));
    }

    private static void assertClose(Tensor actual, Tensor expected) {
        assertThat(actual.toDoubleArray()).containsExactly(expected.toDoubleArray(), within(1e-6));
    }

    @ParameterizedTest
    @ValueSource(strings = {"adam", "tied", "bfloat16", "power-sgd", "bfloat16-local-steps"})
    void everyRankGetsEveryTensorAndKeepsItsRule(String name) throws Exception {
        Checkpoint checkpoint = stored(name);

        InProcessJob.run(RANKS + 1, hvd -> {
            StoredJob job = new StoredJob(hvd, name);
            job.optimizer.setLearningRate(0.25);
            Map<String, Tensor> state = new HashMap<>(resumed(hvd, job).state());
            state.putAll(job.parameters);

            for (String tensor : checkpoint.names()) {
                assertThat(state.get(tensor).toDoubleArray())
                        .as(tensor)
                        .isEqualTo(checkpoint.read(tensor).toDoubleArray());
            }
            assertThat(job.optimizer.rule().learningRate()).isEqualTo(0.25);
        });
    }

    @ParameterizedTest
    @ValueSource(strings = {"adam", "tied", "power-sgd"})
    void itTrainsOnAsAJobThatNeverStopped(String name) throws Exception {
        stored(name);

        InProcessJob.run(RANKS, hvd -> {
            StoredJob undisturbed = new StoredJob(hvd, name);
            undisturbed.train(SAVED_STEP);
            // No checkpoint has what error feedback has yet to send.
            undisturbed.optimizer.localState().values().forEach(own -> own.copyFrom(Tensor.wrap(new float[36])));
            undisturbed.train(MORE_STEPS);

            StoredJob job = resumed(hvd, new StoredJob(hvd, name));
            job.train(MORE_STEPS);

            undisturbed.state().forEach((key, tensor) -> assertClose(job.state().get(key), tensor));
        });
    }

    @Test
    void anOptimizerThatNowGetsBothTiedNamesKeepsItsMoments() throws Exception {
        stored("tied");

        InProcessJob.run(RANKS, hvd -> {
            StoredJob undisturbed = new StoredJob(hvd, "tied");
            undisturbed.train(SAVED_STEP + MORE_STEPS);

            StoredJob job = new StoredJob(hvd, "tied");
            job.optimizer = new DistributedOptimizer(hvd, job.parameters, Adam.of(0.01));
            resumed(hvd, job).train(MORE_STEPS);

            assertThat(job.state()).containsKey("optimizer/mean/head");
            assertClose(job.parameters.get("weight"), undisturbed.parameters.get("weight"));
        });
    }

    @Test
    void aSixteenBitParameterTrainsOnInFloat32FromItsSavedValues() throws Exception {
        Checkpoint checkpoint = stored("bfloat16");

        InProcessJob.run(RANKS, hvd -> {
            StoredJob wide = new StoredJob(hvd, "adam");
            checkpoint.names().forEach(name -> wide.state().get(name).copyFrom(checkpoint.read(name)));
            wide.state().get("optimizer/updateCounts").copyFrom(Tensor.wrap(new int[] {SAVED_STEP, SAVED_STEP}));
            wide.train(MORE_STEPS);
            Tensor expected = wide.parameters.get("weight");

            StoredJob job = resumed(hvd, new StoredJob(hvd, "bfloat16"));
            job.train(MORE_STEPS);

            assertClose(job.state().get("optimizer/master/weight"), expected);
            assertClose(
                    job.parameters.get("weight"),
                    Tensor.allocate(DataType.BFLOAT16, 6, 6).copyFrom(expected));
        });
    }

    @Test
    void aRoundOfLocalStepsEndsWithTheSavedWeights() throws Exception {
        Checkpoint checkpoint = stored("bfloat16-local-steps");

        InProcessJob.run(RANKS, hvd -> {
            StoredJob job = resumed(hvd, new StoredJob(hvd, "bfloat16-local-steps"));
            job.optimizer.endLocalSteps();

            assertClose(job.state().get("optimizer/master/weight"), checkpoint.read("weight"));
            assertClose(job.parameters.get("weight"), checkpoint.read("weight"));
        });
    }

    private void assertRefused(String name, String reason, BiConsumer<Horovod, StoredJob> change) {
        InProcessJob.run(RANKS, hvd -> {
            StoredJob job = new StoredJob(hvd, name);
            change.accept(hvd, job);
            Map<String, String> before = contentsOf(job.state());

            assertThatThrownBy(() -> resumed(hvd, job))
                    .isInstanceOf(CheckpointException.class)
                    .hasMessageContaining(reason);
            assertThat(contentsOf(job.state())).isEqualTo(before);
        });
    }

    @Test
    void anotherModelOrRuleIsRefusedAndNothingIsOverwritten() throws Exception {
        stored("adam");

        assertRefused("bfloat16", "\"weight\" is FLOAT32[6, 6] there", (hvd, job) -> {});
        assertRefused("power-sgd", "\"optimizer/factor/weight\" is missing there", (hvd, job) -> {});
        assertRefused("adam", "\"bias\" is FLOAT32[6] there", (hvd, job) -> job.parameters.remove("bias"));
        assertRefused(
                "adam",
                "\"optimizer/mean/",
                (hvd, job) -> job.optimizer = new DistributedOptimizer(hvd, job.parameters, Sgd.of(0.01)));
    }

    @ParameterizedTest
    @ValueSource(strings = {"extra", "random", "master/weight", "buffers/mean"})
    void aNewParameterIsRefusedWhateverItsName(String name) throws Exception {
        stored("adam");

        assertRefused(
                "adam",
                '"' + name + "\" is missing there",
                (hvd, job) -> job.parameters.put(name, Tensor.wrap(new float[2])));
    }

    @Test
    void aSixteenBitModelIsNotTakenForAWiderOne() throws Exception {
        stored("bfloat16");

        assertRefused("adam", "\"weight\" is BFLOAT16[6, 6] there", (hvd, job) -> {});
    }

    @Test
    void aReadOnlyTensorIsRefusedBeforeAnyIsOverwritten() throws Exception {
        Checkpoint checkpoint = stored("adam");

        InProcessJob.run(1, hvd -> {
            Map<String, Tensor> state = new HashMap<>(new StoredJob(hvd, "adam").state());
            state.put(
                    "optimizer/updateCounts",
                    Tensor.wrap(ByteBuffer.allocate(16).asReadOnlyBuffer(), DataType.INT64, 2));
            Map<String, String> before = contentsOf(state);

            assertThatThrownBy(() -> checkpoint.readInto(state))
                    .hasMessageContaining("\"optimizer/updateCounts\" is read-only");
            assertThat(contentsOf(state)).isEqualTo(before);
        });
    }

    @Test
    void todaysCheckpointsAreNotMigrated() {
        InProcessJob.run(1, hvd -> {
            Map<String, Tensor> state = new StoredJob(hvd, "adam").state();
            Map<String, Tensor> withCopy = new HashMap<>(state);
            withCopy.put("head", state.get("weight"));
            Map<String, Tensor> withoutRule = new HashMap<>(state);
            withoutRule.remove("optimizer/hyperparameters");
            CheckpointFolder folder = CheckpointFolder.open(path);

            assertThatThrownBy(() -> folder.save(1, withCopy).readInto(state))
                    .hasMessageContaining("\"head\" is FLOAT32[6, 6] there");
            assertThatThrownBy(() -> folder.save(2, withoutRule).readInto(state))
                    .hasMessageContaining("\"optimizer/hyperparameters\" is missing there");
        });
    }
}
