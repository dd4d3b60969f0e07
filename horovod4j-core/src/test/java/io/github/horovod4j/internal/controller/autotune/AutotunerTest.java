package io.github.horovod4j.internal.controller.autotune;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.internal.kernel.Formula;
import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.internal.op.AlgorithmOptions;
import io.github.horovod4j.internal.op.Collective;
import io.github.horovod4j.internal.op.Operation;
import io.github.horovod4j.internal.op.Signature;
import io.github.horovod4j.internal.settings.AlgorithmChoice;
import io.github.horovod4j.internal.settings.Settings;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.testing.Fabric;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AutotunerTest {
    private static final Operation GRADIENT = new Operation(
            "gradient",
            new Signature(
                    Collective.ALLREDUCE,
                    List.of(new Signature.Part(DataType.FLOAT32, Shape.of(250))),
                    Formula.NONE,
                    0,
                    List.of(),
                    ""),
            Operation.UNCACHED);

    private final List<String> log = new ArrayList<>();

    /** Trains on a made-up machine where halving, 32 KiB blocks and a 4 MiB threshold each save a microsecond. */
    private Parameters tune(Map<String, String> given) {
        Settings settings = new Settings(given, new Properties(), Map.of());
        Autotuner tuner = new Autotuner(
                settings, Parameters.of(settings), List.of(AlgorithmChoice.values()), 128 << 10, log::add);
        long nowNanos = 0;
        for (int step = 0; step < 2000; step++) {
            tuner.observe(GRADIENT, nowNanos);
            Parameters parameters = tuner.parameters();
            nowNanos += 5000
                    - (parameters.options().algorithm() == AlgorithmChoice.HALVING ? 1000 : 0)
                    - (parameters.options().packetBytes() == 32 << 10 ? 1000 : 0)
                    - (parameters.fusionThresholdBytes() == 4 << 20 ? 1000 : 0)
                    + (step % 50 == 7 ? 1_000_000 : 0);
        }
        return tuner.parameters();
    }

    @Test
    void itFindsTheBestDespitePausesAndLogsItLast() {
        assertThat(tune(Map.of()))
                .isEqualTo(new Parameters(4 << 20, new AlgorithmOptions(AlgorithmChoice.HALVING, 32 << 10)));
        assertThat(log).first().isEqualTo("0,0,0,1,0.0,128.0,200.000,auto,0");
        assertThat(log).last().isEqualTo("0,0,0,1,0.0,4.0,500.000,halving,32768");
    }

    @Test
    void explicitSettingsStayFixed() {
        tune(Map.of("HOROVOD_FUSION_THRESHOLD", "134217728", "HOROVOD_ALLREDUCE_ALGORITHM", "ring"));
        assertThat(log).hasSizeGreaterThan(2).allMatch(row -> row.contains(",128.0,") && row.contains(",ring,"));
        log.clear();
        tune(Map.of("HOROVOD_BLOCK_BYTES", "4096", "HOROVOD_HIERARCHICAL_ALLREDUCE", "0"));
        assertThat(log).hasSizeGreaterThan(2).allMatch(row -> row.startsWith("0,") && row.endsWith(",4096"));
    }

    @Test
    void itStopsAtTheLimitOnSamples() {
        tune(Map.of("HOROVOD_AUTOTUNE_BAYES_OPT_MAX_SAMPLES", "2"));
        assertThat(log).hasSize(3);
    }

    /** Ten ranks make a tree, so a change has to be passed on. */
    @Test
    void ranksSwitchTogetherWhileTheyTrain(@TempDir Path folder) throws IOException {
        Path file = folder.resolve("autotune.csv");
        Map<String, String> settings = Map.of(
                "HOROVOD_AUTOTUNE", "1",
                "HOROVOD_AUTOTUNE_LOG", file.toString(),
                "HOROVOD_AUTOTUNE_WARMUP_SAMPLES", "0",
                "HOROVOD_AUTOTUNE_STEPS_PER_SAMPLE", "1");
        Fabric.IN_PROCESS.run(10, settings, hvd -> {
            int[] values = new int[50_001];
            for (int step = 0; step < 70; step++) {
                Arrays.setAll(values, i -> i + hvd.rank());
                hvd.allreduce(values, ReduceOp.SUM);
                assertThat(IntStream.range(0, values.length).allMatch(i -> values[i] == 10 * i + 45))
                        .isTrue();
            }
        });
        List<String> rows = Files.readAllLines(file);
        assertThat(rows.get(0)).isEqualTo(Autotuner.LOG_HEADER);
        assertThat(String.join("\n", rows)).contains(",ring,", ",doubling,", ",halving,", ",16384", ",0.25,");
        assertThat(rows.subList(1, rows.size() - 1)).contains(rows.get(rows.size() - 1));
    }

    @Test
    void aLogThatCannotBeWrittenIsNamed(@TempDir Path folder) {
        Map<String, String> settings = Map.of("HOROVOD_AUTOTUNE", "1", "HOROVOD_AUTOTUNE_LOG", folder.toString());
        assertThatThrownBy(() -> Fabric.IN_PROCESS.run(1, settings, Horovod::barrier))
                .hasMessageContainingAll("HOROVOD_AUTOTUNE_LOG", folder.toString());
    }
}
