package io.github.horovod4j.elastic;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.training.Stateful;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ElasticStateTest {
    /** Has one tensor that is each rank's own, and another that comes late. */
    private static final class Part implements Stateful {
        final float[] residual = {0};
        final Map<String, Tensor> shared = new HashMap<>();

        @Override
        public Map<String, Tensor> sharedState() {
            return shared;
        }

        @Override
        public Map<String, Tensor> localState() {
            return Map.of("residual", Tensor.wrap(residual));
        }
    }

    @Test
    void aCommitIsATrueCopyThatOutlastsAnyNumberOfRestores() {
        InProcessJob.run(2, hvd -> {
            float[] weights = {hvd.rank() + 1f};
            Part part = new Part();
            ElasticState state = ElasticState.builder(hvd)
                    .add("weights", Tensor.wrap(weights))
                    .add("part", part)
                    .build();
            state.sync();
            assertThat(weights).containsExactly(1);

            weights[0] = 5;
            part.residual[0] = hvd.rank();
            state.commit();
            for (int again = 0; again < 2; again++) {
                weights[0] = 6;
                part.residual[0] = 7;
                state.restore();
                assertThat(weights).containsExactly(5);
                assertThat(part.residual).containsExactly(hvd.rank());
            }
            assertThat(state.commitNumber()).isOne();
        });
    }

    @Test
    void misuseIsRefusedAndLosesNothing() {
        InProcessJob.run(1, hvd -> {
            Counter counter = new Counter();
            Part part = new Part();
            ElasticState.Builder builder =
                    ElasticState.builder(hvd).add("counter", counter).add("part", part);
            assertThatThrownBy(() -> builder.add("part", counter)).hasMessageContaining("\"part\" already");
            ElasticState state = builder.build();
            assertThatThrownBy(state::commit).hasMessageContaining("Call run, or else sync, first");

            state.sync();
            counter.increment();
            part.shared.put("late", Tensor.wrap(new int[2]));
            assertThatThrownBy(state::commit).hasMessageContaining("\"part/late\" was missing");
            part.shared.clear();
            state.restore();
            assertThat(counter.get()).isZero();
        });
    }

    @Test
    void aJobThatIsNotElasticSaysSoWhenItLosesARank() {
        InProcessJob.run(2, hvd -> {
            ElasticState state = ElasticState.builder(hvd).build();
            state.sync();
            if (hvd.rank() == 0) {
                assertThatThrownBy(() -> state.run(() -> hvd.allreduce(1.0)))
                        .isInstanceOf(JobFailedException.class)
                        .hasMessageStartingWith("rank 1 left the job")
                        .hasMessageContaining("This job is not elastic: start it again");
            }
        });
    }
}
