package io.github.horovod4j.cli.bench;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.tensor.Tensor;
import java.util.List;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;

class BenchTest {
    private static BenchFlags parse(List<String> arguments) {
        return CommandLine.populateCommand(new BenchFlags(), arguments.toArray(String[]::new));
    }

    @Test
    void sizesGrowByTheFactorUpToTheLimit() {
        assertThat(parse(List.of("-b", "1k", "-e", "1MiB", "-f", "8")).allocateTensors())
                .map(Tensor::elementCount)
                .containsExactly(256L, 2048L, 16_384L, 131_072L);
    }

    @Test
    void ranksGetTheFlagsThatTheLauncherGot() {
        List<String> all =
                List.of("-b8", "-e1G", "-f3", "--off-heap", "--no-shared-memory", "--warmup-seconds=1", "--seconds=2");
        for (BenchFlags flags : List.of(parse(all), parse(List.of()))) {
            assertThat(parse(flags.toArguments())).usingRecursiveComparison().isEqualTo(flags);
        }
    }

    @Test
    void busBandwidthScalesWithTheNumberOfRanks() {
        assertThat(new Measurement(1_000_000, 4, 2e6, 0).row().strip().split(" +"))
                .containsExactly("4000000", "1000000", "2000.00", "2.000", "3.000", "0");
    }

    @Test
    void theCheckCountsEachWrongElement() {
        float[] sum = new float[1000];
        for (int rank = 0; rank < 3; rank++) {
            float[] part = new float[sum.length];
            SumCheck.fill(Tensor.wrap(part), rank);
            for (int i = 0; i < sum.length; i++) {
                sum[i] += part[i];
            }
        }
        assertThat(SumCheck.countWrongAndClear(Tensor.wrap(sum.clone()), 3)).isZero();

        sum[0] = sum[512];
        sum[999] = Float.NaN;
        assertThat(SumCheck.countWrongAndClear(Tensor.wrap(sum), 3)).isEqualTo(2);
        assertThat(sum).containsOnly(0);
    }
}
