package io.github.horovod4j.internal.bootstrap;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.testing.Child;
import java.util.Map;
import org.junit.jupiter.api.Test;

class TlsUnderLauncherIT {
    /** MPI is not on this class path, so a rank that tries it says so. */
    @Test
    void mpiIsNotEvenTried() throws Exception {
        assertThat(errorsUnderMpirun("false")).contains("cannot use MPI");
        assertThat(errorsUnderMpirun("true")).doesNotContain("cannot use MPI");
    }

    private static String errorsUnderMpirun(String tls) throws Exception {
        try (Child rank = Child.start(
                Child.briefJava(LaunchedJobsIT.Count.class),
                Map.of("OMPI_COMM_WORLD_RANK", "0", "OMPI_COMM_WORLD_SIZE", "1", "HOROVOD_TLS", tls))) {
            return rank.awaitSuccess().err();
        }
    }
}
