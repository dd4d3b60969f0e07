package io.github.horovod4j.cli.program;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class JvmTest {
    private static final JavaProgram PROGRAM =
            new JavaProgram("App", List.of("app.jar"), List.of("core.jar"), List.of());

    private static List<String> command(int javaVersion, int rankCount, Map<String, String> environment) {
        Jvm.Host host = new Jvm.Host(Path.of("java"), javaVersion, 16, environment);
        return new Jvm(host, rankCount, List.of("-Dk=v"), List.of("more.jar")).command(PROGRAM, List.of("argument"));
    }

    @Test
    void sharesTheHostAndPutsTheUsersOptionsAfterOurs() {
        assertThat(command(17, 4, Map.of()))
                .containsExactly(
                        "java",
                        "-XX:ActiveProcessorCount=4",
                        "-XX:MaxRAMPercentage=18.750",
                        "-Dk=v",
                        "-cp",
                        "app.jar:more.jar:core.jar",
                        "App",
                        "argument");
    }

    @Test
    void givesEveryRankAtLeastOneCore() {
        assertThat(command(17, 17, Map.of())).contains("-XX:ActiveProcessorCount=1");
    }

    @Test
    void yieldsToOptionsInTheEnvironment() {
        Map<String, String> environment = Map.of(
                "JAVA_TOOL_OPTIONS", "-ea -XX:ActiveProcessorCount=3", "JDK_JAVA_OPTIONS", "-XX:MaxRAMPercentage=5");
        assertThat(command(17, 4, environment)).noneMatch(argument -> argument.startsWith("-XX:"));
    }

    @Test
    void allowsNativeAccessWhereJavaWouldWarn() {
        assertThat(command(24, 4, Map.of())).contains("--enable-native-access=ALL-UNNAMED");
    }
}
