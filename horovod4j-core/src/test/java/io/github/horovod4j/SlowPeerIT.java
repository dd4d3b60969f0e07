package io.github.horovod4j;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.Fabric;
import io.github.horovod4j.testing.ProcessJob;
import java.io.IOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A peer that does not read holds the sender back, and costs it no memory. */
class SlowPeerIT {
    private static final long FROZEN_MILLIS = 500;

    /** Rank 0 sends 256 MiB once its input ends. The heap has no room for a second copy. */
    static final class Bulk {
        public static void main(String[] arguments) throws IOException {
            try (Horovod hvd = Horovod.init()) {
                long[] values = new long[(256 << 20) / Long.BYTES];
                Tensor tensor = Tensor.wrap(values);
                // Connects the pipe for tensors, which a frozen rank could not.
                hvd.broadcast("first", tensor.slice(0, 1 << 20), 0);
                if (hvd.rank() == 0) {
                    Arrays.setAll(values, index -> index);
                    hvd.barrier();
                    System.out.println("ready");
                    System.in.readAllBytes();
                    hvd.broadcast("bulk", tensor, 0);
                } else {
                    Handle<Tensor> bulk = hvd.broadcastAsync("bulk", tensor, 0);
                    hvd.barrier();
                    bulk.await();
                }
                int intact = 0;
                while (intact < values.length && values[intact] == intact) {
                    intact++;
                }
                System.out.println("has " + (intact * Long.BYTES >> 20) + " MiB");
            }
        }
    }

    @ParameterizedTest(name = "{0}, TLS {1}")
    @CsvSource({"SHARED_MEMORY, false", "TCP, false", "TCP, true"})
    void aLargeTensorGetsThroughLittleDirectMemory(Fabric fabric, String tls) throws Exception {
        Map<String, String> settings = new HashMap<>(fabric.settingsOf(0));
        settings.put("HOROVOD_TLS", tls);
        List<String> command = Child.java(
                List.of("-XX:MaxDirectMemorySize=32m", "-Xmx320m", "-Xmn16m"),
                System.getProperty("java.class.path"),
                Bulk.class);
        try (ProcessJob job = new ProcessJob(2, settings, command)) {
            job.rank(0).awaitOutput("ready");
            job.rank(1).signal("STOP");
            job.rank(0).process().getOutputStream().close();
            Thread.sleep(FROZEN_MILLIS);
            assertThat(job.output().lines()).containsExactly("ready");

            job.rank(1).signal("CONT");
            assertThat(job.awaitSuccess().output().lines()).containsExactly("ready", "has 256 MiB", "has 256 MiB");
        }
    }
}
