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
    /** Each is far more than a socket holds, and is a response of its own. */
    @Test
    void aRankGoesOnReceivingWhileItsOwnNextMessageFillsTheSocket() {
        Fabric.TCP.run(2, Map.of("HOROVOD_FUSION_THRESHOLD", "0", "HOROVOD_CYCLE_TIME", "50"), hvd -> {
            int peer = 1 - hvd.rank();
            int length = 8 << 20;
            Tensor sent = Tensor.allocate(DataType.INT32, length);
            sent.setLong(length - 1, hvd.rank() + 1);
            List<Handle<Tensor>> sends = new ArrayList<>();
            List<Handle<Tensor>> receives = new ArrayList<>();
            for (int message = 0; message < 4; message++) {
                sends.add(hvd.sendAsync("large", sent, peer));
                receives.add(hvd.receiveAsync("large", Tensor.allocate(DataType.INT32, length), peer));
            }

            assertThat(receives)
                    .allSatisfy(
                            each -> assertThat(each.await().getLong(length - 1)).isEqualTo(peer + 1));
            sends.forEach(Handle::await);
        });
    }
}
