package io.github.horovod4j.internal.log;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.testing.Fabric;
import io.github.horovod4j.testing.Warnings;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LogTest {
    private static final String LEVEL = "horovod.log.level";
    private static final String HIDE_TIME = "horovod.log.hide.time";

    @AfterEach
    void unset() {
        System.clearProperty(LEVEL);
        System.clearProperty(HIDE_TIME);
    }

    private static List<String> printedByADebugLine() {
        PrintStream original = System.err;
        ByteArrayOutputStream printed = new ByteArrayOutputStream();
        System.setErr(new PrintStream(printed, true, UTF_8));
        try {
            Log.debug("a detail");
        } finally {
            System.setErr(original);
        }
        return printed.toString(UTF_8)
                .lines()
                .filter(line -> line.contains("a detail"))
                .toList();
    }

    @ParameterizedTest
    @CsvSource({"TRACE, 1, 1", "Debug, 1, 1", "info, 0, 1", "warning, 0, 1", "error, 0, 0", "FATAL, 0, 0"})
    void theLevelDecidesWhatShows(String level, int debugLines, int warnings) {
        System.setProperty(LEVEL, level);
        assertThat(printedByADebugLine()).hasSize(debugLines);
        try (Warnings log = new Warnings()) {
            Log.warn("a worry");
            assertThat(log.all()).hasSize(warnings);
        }
    }

    @Test
    void theTimeCanBeHidden() {
        System.setProperty(LEVEL, "debug");
        assertThat(printedByADebugLine().get(0)).matches("\\d{4}-\\S+Z horovod4j DEBUG: a detail");
        System.setProperty(HIDE_TIME, "1");
        assertThat(printedByADebugLine()).containsExactly("horovod4j DEBUG: a detail");
    }

    @Test
    void aLineThatTheProgramsLoggingTakesIsNotPrintedTwice() {
        System.setProperty(LEVEL, "debug");
        try (Warnings log = new Warnings()) {
            assertThat(printedByADebugLine()).isEmpty();
            assertThat(log.debugLines()).contains("a detail");
        }
    }

    @Test
    void loggingThatThrowsDoesNotFailTheCaller() {
        System.setProperty(LEVEL, "debug");
        try (Warnings log = new Warnings()) {
            log.onEach("a detail", () -> {
                throw new NoClassDefFoundError("java/time/zone/ZoneRulesProvider");
            });
            assertThat(printedByADebugLine()).hasSize(1);
        }
    }

    @Test
    void aLevelInCodeIsNotIgnoredInSilence() {
        try (Warnings log = new Warnings()) {
            Fabric.IN_PROCESS.run(1, Map.of("HOROVOD_LOG_LEVEL", "trace"), Horovod::barrier);
            assertThat(log.all()).singleElement().asString().contains("HOROVOD_LOG_LEVEL", "ignored in code");
        }
    }
}
