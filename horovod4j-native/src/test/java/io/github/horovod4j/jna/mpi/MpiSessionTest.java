package io.github.horovod4j.jna.mpi;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MpiSessionTest {
    @Test
    void openMpi313DrawsAWarningWithTheRemedy() {
        assertThat(MpiSession.warningAbout("Open MPI v3.1.3, package: Debian OpenMPI, ident: 3.1.3")
                        .orElseThrow())
                .contains("hang", "3.1.2", "4.0.0");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"Open MPI v3.1.2, ident: 3.1.2", "Open MPI v3.1.30", "Open MPI v4.1.4", "MPICH Version: 3.1.3"})
    void otherVersionsDoNot(String version) {
        assertThat(MpiSession.warningAbout(version)).isEmpty();
    }
}
