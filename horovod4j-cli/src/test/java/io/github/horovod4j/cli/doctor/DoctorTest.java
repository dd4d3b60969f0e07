package io.github.horovod4j.cli.doctor;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DoctorTest {
    @Test
    void namesTheHostsOfEachVersion() {
        Map<String, Map<String, String>> versions = new TreeMap<>(Map.of(
                "a", Map.of("horovod4j", "1.0", "Java", "17", "MPI", "MPICH 4"),
                "b", Map.of("horovod4j", "1.1", "Java", "17", "MPI", "none"),
                "c", Map.of("horovod4j", "1.0", "Java", "17", "MPI", "MPICH 4")));
        assertThat(Doctor.compare(versions))
                .containsExactly(
                        Finding.problem(
                                "horovod4j", "1.0 on a, c; 1.1 on b. Install one version, or give --copy-jars."),
                        Finding.ok("Java", "17 on all hosts"),
                        Finding.note("MPI", "MPICH 4 on a, c; none on b. For --mpi, install one version on all."));
    }

    @Test
    void pointsOutALinkFarSlowerThanTheBest() {
        List<Finding> findings = LinkCheck.judge(
                List.of(new LinkCheck.Link("a - b", 40e3, 1.25), new LinkCheck.Link("a - c", 90e3, 0.125)));
        assertThat(findings.get(0)).isEqualTo(Finding.ok("link", "a - b: 40 us, 10.00 Gbit/s"));
        assertThat(findings.get(1).level()).isEqualTo(Finding.Level.NOTE);
        assertThat(findings.get(1).text()).startsWith("a - c: 90 us, 1.00 Gbit/s, far below");
    }

    @Test
    void saysWhatToDoWithoutSharedMemory(@TempDir Path folder) {
        assertThat(HostReport.sharedMemory(folder.resolve("missing")).text()).contains("Mount a tmpfs");
    }
}
