package io.github.horovod4j.internal.plan;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.internal.exec.Plan;
import io.github.horovod4j.internal.kernel.Reducers;
import io.github.horovod4j.internal.memory.Carrier;
import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.op.AlgorithmOptions;
import io.github.horovod4j.internal.op.Ranks;
import io.github.horovod4j.internal.settings.AlgorithmChoice;
import io.github.horovod4j.internal.transport.Tuning;
import org.junit.jupiter.api.Test;

class PlannerTest {
    private final Planner planner = new Planner(
            Topology.of(1, 2, rank -> 0, Tuning.MEMORY, false), Ranks.all(2), new Reducers(), Runnable::run);

    @Test
    void keepsThePlansOfAModelButNotThoseOfEveryShape() {
        Plan first = planOf(1);
        for (int length = 2; length < 1000; length++) {
            planOf(length);
        }
        assertThat(planOf(1)).isSameAs(first);
        for (int length = 2; length < 5000; length++) {
            planOf(length);
        }
        assertThat(planOf(1)).isNotSameAs(first);
    }

    private Plan planOf(int length) {
        Memory memory = Memory.voidOf(Carrier.FLOAT, length);
        AlgorithmOptions options = new AlgorithmOptions(AlgorithmChoice.AUTO, AlgorithmOptions.WHOLE_SLOTS);
        return planner.broadcast(memory, memory, 0, options).plan();
    }
}
