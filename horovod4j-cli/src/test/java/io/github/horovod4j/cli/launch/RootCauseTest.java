package io.github.horovod4j.cli.launch;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.OptionalInt;
import org.junit.jupiter.api.Test;

class RootCauseTest {
    @Test
    void anAccusedRankThatFailedGivesTheExitCode() {
        assertThat(RootCause.weigh(0, 1, 2, OptionalInt.of(139)))
                .isEqualTo(new RootCause(2, 139, "rank 2 failed first, with exit code 139 (SIGSEGV)."));
    }

    @Test
    void anAccusedRankThatSucceededCannotMakeTheJobSucceed() {
        RootCause verdict = RootCause.weigh(0, 1, 2, OptionalInt.of(0));
        assertThat(verdict.exitCode()).isEqualTo(1);
        assertThat(verdict.message()).startsWith("rank 2 exited with code 0").contains("rank 0 failed");
    }

    @Test
    void anAccusedRankThatHangsIsStillNamed() {
        RootCause verdict = RootCause.weigh(0, 1, 2, OptionalInt.empty());
        assertThat(verdict.exitCode()).isEqualTo(1);
        assertThat(verdict.message()).startsWith("rank 2 dropped out");
    }
}
