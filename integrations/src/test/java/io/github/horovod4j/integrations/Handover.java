package io.github.horovod4j.integrations;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.elastic.ElasticState;
import io.github.horovod4j.testing.Stage;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;

/** An elastic job that starts on one worker, is joined by a second, and then loses the first in mid-step. */
public final class Handover {
    /** Trains for at least six commits, tells {@code inStep} of each step before its reduction, and returns weights. */
    public interface Program {
        double[] train(Horovod hvd, Consumer<ElasticState> inStep) throws Exception;
    }

    private Handover() {}

    public static void assertEndsAsIfUndisturbed(Program program) throws Exception {
        double[] expected =
                InProcessJob.call(1, hvd -> program.train(hvd, state -> {})).get(0);
        try (Stage stage = new Stage(1, 1, Long.MAX_VALUE, Map.of())) {
            CountDownLatch reached = new CountDownLatch(1);
            CompletableFuture<double[]> first = stage.start(hvd -> program.train(hvd, state -> {
                if (state.commitNumber() == 1) {
                    reached.countDown();
                    Stage.awaitCallForChange(hvd);
                } else if (state.commitNumber() == 4) {
                    hvd.close();
                }
            }));
            stage.runUntil(() -> reached.getCount() == 0 || first.isDone());
            CompletableFuture<double[]> second = stage.start(hvd -> program.train(hvd, state -> {}));
            stage.runToEnd();

            assertThat(second.get()).containsExactly(expected, within(1e-4));
            assertThat(stage.generations).containsExactly(List.of(0), List.of(0, 1), List.of(1));
        }
    }
}
