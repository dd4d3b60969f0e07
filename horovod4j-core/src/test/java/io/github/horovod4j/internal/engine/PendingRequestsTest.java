package io.github.horovod4j.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.internal.bootstrap.membership.Placement;
import io.github.horovod4j.internal.kernel.Formula;
import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.internal.op.Collective;
import io.github.horovod4j.internal.op.Request;
import io.github.horovod4j.internal.op.Signature;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.internal.transport.Transport;
import io.github.horovod4j.internal.transport.Tuning;
import io.github.horovod4j.internal.transport.inprocess.InProcessNetwork;
import io.github.horovod4j.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.Test;

class PendingRequestsTest {
    @Test
    void aFaultInOneCallLosesNoOther() {
        Settings settings = new Settings(Map.of(), new Properties(), Map.of());
        Transport transport = new InProcessNetwork(3, Tuning.MEMORY).transport(0);
        Engine engine = new Engine(Placement.onOneHost(0, 3), settings, transport, Runnable::run, () -> 0);
        Signature broadcast = new Signature(
                Collective.BROADCAST,
                List.of(new Signature.Part(DataType.INT32, Shape.of(1))),
                Formula.NONE,
                0,
                List.of(),
                "");
        List<Request> requests = new ArrayList<>();
        for (int peer = 1; peer <= 2; peer++) {
            Pipeline pair = engine.world.pairWith(peer);
            // It lacks the tensor that its signature promises.
            Request unreadable = new Request(pair, pair.cache().intern("message", broadcast), List.of());
            unreadable.isBlocking = true;
            pair.lockName(unreadable);
            engine.submit(unreadable);
            requests.add(unreadable);
        }
        engine.step(0);
        assertThat(requests)
                .allSatisfy(
                        request -> assertThatThrownBy(request::throwIfFailed).hasMessageContaining("failed inside"));
    }
}
