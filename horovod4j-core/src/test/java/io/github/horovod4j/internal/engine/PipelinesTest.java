package io.github.horovod4j.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.internal.bootstrap.membership.Placement;
import io.github.horovod4j.internal.op.Collective;
import io.github.horovod4j.internal.op.Ranks;
import io.github.horovod4j.internal.op.Request;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.transport.Transport;
import io.github.horovod4j.internal.transport.Tuning;
import io.github.horovod4j.internal.transport.inprocess.InProcessNetwork;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class PipelinesTest {
    @Test
    void aStepPassesOverEveryProcessSetThatHasNothingToDo() {
        Settings settings = new Settings(Map.of(), new Properties(), Map.of());
        Transport transport = new InProcessNetwork(1, Tuning.MEMORY).transport(0);
        Engine engine = new Engine(Placement.onOneHost(0, 1), settings, transport, Runnable::run, () -> 0);
        List<Pipeline> sets = IntStream.rangeClosed(1, ProcessSetTable.MAX_PROCESS_SETS)
                .mapToObj(id -> new ProcessSetState(id, id, Ranks.all(1), engine.context).pipeline(Job.UNNAMED))
                .toList();
        sets.forEach(engine::attach);
        Request barrier = sets.get(7).newRequest(Job.UNNAMED, Collective.BARRIER, "");
        engine.submit(barrier);
        while (engine.step(0) || engine.isBusy()) {
            assertThat(engine.end()).isNull();
        }
        assertThat(barrier.isDone()).isTrue();
        assertThat(sets).allMatch(set -> set.isAttached && !set.isActive);
    }
}
