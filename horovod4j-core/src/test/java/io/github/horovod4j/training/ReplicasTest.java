package io.github.horovod4j.training;

import static io.github.horovod4j.training.Models.floats;
import static io.github.horovod4j.training.Models.zeros;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.tensor.Tensor;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ReplicasTest {
    @Test
    void driftOfOneBitIsFoundAndABroadcastMendsIt() {
        InProcessJob.run(3, hvd -> {
            Map<String, Tensor> model = zeros("a", "b", "c");
            model.put("b", floats(hvd.rank() == 2 ? Math.nextUp(1f) : 1));
            model.put("count", Tensor.wrap(new long[] {hvd.rank()}));

            assertThatThrownBy(() -> Replicas.check(hvd, model))
                    .isInstanceOfSatisfying(
                            OperationFailedException.class,
                            e -> assertThat(e.rank()).isEqualTo(2))
                    .hasMessageContainingAll("different values", "\"b\"", "rank 2");
            Replicas.broadcast(hvd, model, 1);
            Replicas.check(hvd, model);
            assertThat(model.get("count").getLong(0)).isEqualTo(1);
        });
    }

    @Test
    void aBroadcastBetweenDifferentModelsChangesNothing() {
        InProcessJob.run(2, hvd -> {
            Map<String, Tensor> model = Map.of("a", floats(hvd.rank()), "layer " + hvd.rank(), floats(0));

            assertThatThrownBy(() -> Replicas.broadcast(hvd, model, 0))
                    .hasMessageContaining("\"layer 0\" is FLOAT32[1] on rank 0, but missing on rank 1");
            assertThat(model.get("a").getDouble(0)).isEqualTo(hvd.rank());
            Replicas.average(hvd, Map.of("a", model.get("a")));
            assertThat(model.get("a").getDouble(0)).isEqualTo(0.5);
        });
    }
}
