package io.github.horovod4j.internal.training;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.tensor.Tensor;
import java.util.Arrays;
import java.util.Map;
import org.junit.jupiter.api.Test;

class BuffersTest {
    @Test
    void floatsAreAveragedBySamplesAndCountsTakeTheGreatest() {
        InProcessJob.run(3, hvd -> {
            float[] mean = {new float[] {Float.NaN, 2, 10}[hvd.rank()]};
            long[] count = {new long[] {99, 4, 5}[hvd.rank()]};
            boolean[] seen = {hvd.rank() == 0, hvd.rank() == 1};
            Map<String, Tensor> buffers =
                    Map.of("mean", Tensor.wrap(mean), "count", Tensor.wrap(count), "seen", Tensor.wrap(seen));
            new Buffers(hvd, "buffers").average(buffers, new int[] {0, 3, 1}[hvd.rank()]);

            assertThat(mean).containsExactly(4);
            assertThat(count).containsExactly(5);
            assertThat(seen).containsExactly(false, true);
        });
    }

    @Test
    void withoutSamplesTheRanksThatHaveNotJoinedCountEqually() {
        InProcessJob.run(3, hvd -> {
            if (hvd.rank() > 0) {
                float[] mean = {2 * hvd.rank()};
                new Buffers(hvd, "buffers").average(Map.of("mean", Tensor.wrap(mean)), 0);
                assertThat(mean).containsExactly(3);
            }
            hvd.join();
        });
    }

    @Test
    void aBufferKeepsItsValuesAndStopsTravellingUntilARankChangesIt() {
        InProcessJob.run(3, hvd -> {
            float[] mask = new float[1000];
            Arrays.fill(mask, 0.1f);
            mask[0] = Float.NEGATIVE_INFINITY;
            float[] before = mask.clone();
            Map<String, Tensor> model = Map.of("mask", Tensor.wrap(mask));
            Buffers buffers = new Buffers(hvd, "buffers");
            buffers.average(model, 1 + hvd.rank());
            long bytesBefore = hvd.statistics().tensorBytes();
            buffers.average(model, 1);

            assertThat(mask).isEqualTo(before);
            assertThat(hvd.statistics().tensorBytes() - bytesBefore).isLessThan(100);

            if (hvd.rank() == 1) {
                mask[1] = 0.4f;
            }
            buffers.average(model, 1);
            assertThat(mask[1]).isCloseTo(0.2f, within(1e-7f));
        });
    }
}
