package io.github.horovod4j.cli.launch;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.OptionalInt;
import org.junit.jupiter.api.Test;

class RootCauseTest {
    @Test
    void aRankAtFaultThatFailedGivesTheExitCode() {
        assertThat(RootCause.of(0, 1, 2, OptionalInt.of(139)))
                .isEqualTo(new RootCause(2, 139, "rank 2 failed first, with exit code 139 (SIGSEGV)."));
    }

    @Test
    void aRankAtFaultThatSucceededCannotMakeTheJobSucceed() {
        RootCause cause = RootCause.of(0, 1, 2, OptionalInt.of(0));
        assertThat(cause.exitCode()).isEqualTo(1);
        assertThat(cause.message()).startsWith("rank 2 exited with code 0").contains("rank 0 failed");
    }

    @Test
    void aRankAtFaultThatHangsIsStillNamed() {
        RootCause cause = RootCause.of(0, 1, 2, OptionalInt.empty());
        assertThat(cause.exitCode()).isEqualTo(1);
        assertThat(cause.message()).startsWith("rank 2 dropped out");
    }
}
