package io.github.horovod4j;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.Fabric;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class CrossingMessagesTest {
    /** Each message is a response of its own, and the large ones are far more than a socket holds. */
    @Test
    void aRankGoesOnReceivingWhileItsOwnNextMessageFillsTheSocket() {
        Fabric.TCP.run(2, Map.of("HOROVOD_FUSION_THRESHOLD", "0", "HOROVOD_CYCLE_TIME", "50"), hvd -> {
            int peer = 1 - hvd.rank();
            Tensor sent = Tensor.allocate(DataType.INT32, 8 << 20);
            sent.setLong(0, hvd.rank() + 1);
            List<Handle<Tensor>> sends = new ArrayList<>();
            List<Handle<Tensor>> receives = new ArrayList<>();
            for (int message = 0; message < 40; message++) {
                long length = message % 10 == 9 ? sent.elementCount() : 1;
                sends.add(hvd.sendAsync("crossing", sent.slice(0, length), peer));
                receives.add(hvd.receiveAsync("crossing", Tensor.allocate(DataType.INT32, length), peer));
            }

            assertThat(receives)
                    .allSatisfy(each -> assertThat(each.await().getLong(0)).isEqualTo(peer + 1));
            sends.forEach(Handle::await);
        });
    }
}
