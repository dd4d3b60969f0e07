package io.github.horovod4j.cli.text;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.testing.Child;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class ShellTest {
    private static final List<String> WORDS = List.of(
            "a=b", "", " ", "it's", "\"q\"", "$HOME", "`id`", "*", "~", "a\nb", "\\", "#", "{a,b}", "-n", "a;b");

    @Test
    void aRealShellReadsBackTheSameWords() throws Exception {
        try (Child shell = Child.start(List.of("sh", "-c", "printf '%s|' " + Shell.join(WORDS)), Map.of())) {
            assertThat(shell.awaitSuccess().out()).isEqualTo(String.join("|", WORDS) + "|");
        }
    }

    @Test
    void splitUndoesJoin() {
        assertThat(Shell.split(Shell.join(WORDS))).isEqualTo(WORDS);
    }

    @Test
    void splitMindsBothQuotesAndBackslashes() {
        assertThat(Shell.split(" -mca\tplm_rsh_args \"-p 22 \\\"x\\\" \\y\" a\\ b ^openib "))
                .containsExactly("-mca", "plm_rsh_args", "-p 22 \"x\" \\y", "a b", "^openib");
        assertThatThrownBy(() -> Shell.split("-x 'A")).hasMessageContaining("not closed");
    }
}
