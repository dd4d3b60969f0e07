package io.github.horovod4j.internal.settings;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/** Keeps the manual's page of settings equal to the table. */
class SettingsPageTest {
    private static final Path PAGE = Path.of("..", "docs", "settings.md");
    private static final String REGENERATE = "mvn test -pl horovod4j-core -Dtest=SettingsPageTest -Dregenerate";

    private static final String TEMPLATE = """
            <!-- Generated from SettingTable by: %s -->
            # Settings

            A setting can be given in three ways. The first that is present wins, and an empty value counts as unset.

            | Where | Example |
            |---|---|
            | Code | `Horovod.init(HorovodConfig.builder().set("HOROVOD_CYCLE_TIME", "2").build())` |
            | System property | `-Dhorovod.cycle.time=2` |
            | Environment | `HOROVOD_CYCLE_TIME=2` |

            A bad value fails `init` with an error that names the setting. An unknown `HOROVOD_*` name draws a warning
            with the nearest known one.

            ## The same on every rank

            `init` fails if the ranks disagree on one of these.

            %s
            ## For each rank

            %s
            ## Set by the launcher

            Set these yourself only to form a job without one.

            %s""";

    @Test
    void pageMatchesTheTable() throws IOException {
        String expected = TEMPLATE.formatted(
                REGENERATE, table(Setting.Scope.JOB), table(Setting.Scope.RANK), table(Setting.Scope.LAUNCHER));
        if (Boolean.getBoolean("regenerate")) {
            Files.writeString(PAGE, expected);
        }
        assertThat(PAGE).as("The page is out of date. Run: " + REGENERATE).hasContent(expected);
    }

    private static String table(Setting.Scope scope) {
        return SettingTable.all().stream()
                .filter(setting -> setting.scope() == scope)
                .map(setting -> "| `%s` | %s | %s | %s |\n"
                        .formatted(
                                setting.name(),
                                setting.syntax().expected(),
                                setting.defaultText().isEmpty() ? "none" : "`" + setting.defaultText() + "`",
                                setting.meaning()))
                .collect(Collectors.joining("", "| Setting | Takes | Default | Meaning |\n|---|---|---|---|\n", ""));
    }
}
