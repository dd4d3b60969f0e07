package io.github.horovod4j.cli.hosts;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.cli.error.CannotRunException;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SlurmTest {
    private static Optional<HostList> allocation(String nodes, String tasks, int rankCount) {
        return Slurm.allocation(
                Map.of("SLURM_JOB_NODELIST", nodes, "SLURM_TASKS_PER_NODE", tasks, "SLURM_JOB_CPUS_PER_NODE", "8(x9)"),
                rankCount);
    }

    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "solo                | 3         | solo:3",
                "n[08-10,13],big     | 2(x3),1,4 | n08:2,n09:2,n10:2,n13:1,big:4",
                "n[9-10]             | 1(x2)     | n9:1,n10:1",
                "r[1-2]c[1-2].site   | 1(x4)     | r1c1.site:1,r1c2.site:1,r2c1.site:1,r2c2.site:1"
            })
    void expandsNodesAndTasks(String nodes, String tasks, String expected) {
        assertThat(allocation(nodes, tasks, 1)).get().hasToString(expected);
    }

    @Test
    void countsCpusWhenTasksAreTooFew() {
        assertThat(allocation("a,b", "1(x2)", 4)).get().hasToString("a:8,b:8");
        assertThatThrownBy(() -> allocation("a,b", "1(x2)", 17).orElseThrow().fill(17))
                .hasMessageContaining("17 ranks, but the hosts have 16 slots");
    }

    @Test
    void oneTaskOfSeveralHasNoAllocation() {
        assertThat(Slurm.allocation(Map.of("SLURM_JOB_NODELIST", "a,b", "SLURM_STEP_NUM_TASKS", "2"), 1))
                .isEmpty();
        assertThat(Slurm.allocation(Map.of(), 1)).isEmpty();
    }

    @ParameterizedTest
    @ValueSource(strings = {"n[3-1]", "n[a]", "n[1", "n[0-999999999]", "-n1"})
    void refusesWhatItCannotRead(String nodes) {
        assertThatThrownBy(() -> allocation(nodes, "1", 1)).isInstanceOf(CannotRunException.class);
    }
}
