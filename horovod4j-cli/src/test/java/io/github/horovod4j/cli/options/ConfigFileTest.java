package io.github.horovod4j.cli.options;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.cli.error.CannotRunException;
import io.github.horovod4j.cli.text.Shell;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ConfigFileTest {
    private static final String EVERY_KEY = """
            controller: gloo
            params:
              fusion_threshold_mb: 32
              cycle_time_ms: 3.5
              cache_capacity: 2048
              hierarchical_allreduce: true
              hierarchical_allgather: true
              torus_allreduce: false
            autotune:
              enabled: yes
              log_file: 'my log.csv'
              warmup_samples: 5
              steps_per_sample: 20
              bayes_opt_max_samples: 50
              gaussian_process_noise: 0.9
            timeline:
              filename: timeline.json
              mark_cycles: true
            stall_check:
              enabled: false
              warning_time_seconds: 120
              shutdown_time_seconds: 240
            library_options:
              mpi_threads_disable: true
              num_nccl_streams: 2
              thread_affinity: 1
              gloo_timeout_seconds: 60
            logging:
              level: INFO
              with_timestamp: true
            """;

    @TempDir
    Path folder;

    private SettingChoices read(String text) throws IOException {
        SettingChoices choices = new SettingChoices();
        ConfigFile.read(Files.writeString(folder.resolve("job.yaml"), text), choices);
        return choices;
    }

    @Test
    void readsEveryKeyOfHorovod() throws IOException {
        SettingChoices choices = read(EVERY_KEY);
        assertThat(Shell.assignments(choices.variables()).replace("HOROVOD_", ""))
                .isEqualToIgnoringWhitespace("""
                        AUTOTUNE=true AUTOTUNE_BAYES_OPT_MAX_SAMPLES=50 AUTOTUNE_LOG='my log.csv'
                        AUTOTUNE_STEPS_PER_SAMPLE=20 AUTOTUNE_WARMUP_SAMPLES=5 CACHE_CAPACITY=2048 CPU_OPERATIONS=gloo
                        CYCLE_TIME=3.5 FUSION_THRESHOLD=33554432 GLOO_TIMEOUT_SECONDS=60 HIERARCHICAL_ALLREDUCE=true
                        LOG_HIDE_TIME=false LOG_LEVEL=INFO STALL_CHECK_DISABLE=true STALL_CHECK_TIME_SECONDS=120
                        STALL_SHUTDOWN_TIME_SECONDS=240 THREAD_AFFINITY=1 TIMELINE=timeline.json
                        TIMELINE_MARK_CYCLES=true""");
        assertThat(choices.notices())
                .map(notice -> notice.split(" is ignored: ", 2)[0])
                .containsExactly(
                        "params.hierarchical_allgather",
                        "autotune.gaussian_process_noise",
                        "library_options.mpi_threads_disable",
                        "library_options.num_nccl_streams");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "\uFEFF# tuned\r\n\r\nparams:\r\n  cache_capacity: 7 # small\r\n",
                "params:\n\tcache_capacity:\t7\t\n\t\n",
                "params:\n  cycle_time_ms:\n\tcache_capacity: 7\n",
                "---\nPARAMS:\n    Cache-Capacity: \"7\"\n...\n",
                "{\"params\": {\"cache_capacity\": 7}}",
                "timeline:\nparams:\n  cycle_time_ms: ~\nlogging:\n  level: ''\nparams:\n  cache_capacity: 7"
            })
    void readsItAsPeopleSaveIt(String text) throws IOException {
        assertThat(read(text).variables()).isEqualTo(Map.of("HOROVOD_CACHE_CAPACITY", "7"));
    }

    @Test
    void aFileOfCommentsSetsNothing() throws IOException {
        assertThat(read("# params:\n").variables()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "'  cache_capacty: 7'           | Did you mean params.cache_capacity?",
                "cache_capacity: 7              | Did you mean params.cache_capacity?",
                "'  cache_capacity: -1'         | params.cache_capacity takes a whole number",
                "'  cache_capacity: [1, 2]'     | one value",
                "'  cycle_time_ms: 2'           | on line 2 too",
                "'  torus_allreduce: maybe'     | true or false",
                "'    cache_capacity: 7'        | not YAML",
                "'  cache_capacity: \u0001'     | not text",
                "autotune: true                 | key: value",
                "controller: nccl               | controller takes"
            })
    void namesTheLineOfAnythingElse(String line, String expected) {
        assertThatThrownBy(() -> read("params:\n  cycle_time_ms: 1\n" + line + "\n"))
                .isInstanceOf(CannotRunException.class)
                .hasMessageContainingAll("job.yaml, line 3: ", expected);
    }
}
