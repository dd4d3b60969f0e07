package io.github.horovod4j.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import picocli.CommandLine;

class UsageTest {
    @ParameterizedTest
    @CsvSource(
            delimiter = '|',
            value = {
                "rnu                             | run",
                "run true                        | --num-proc",
                "run -np 0 true                  | from 1 to 65536, not \"0\"",
                "run -np two true                | not \"two\"",
                "run -np 2                       | nothing to run",
                "run -np 2 --no-such-flag true   | --no-such-flag",
                "run -np 2 --example             | hello",
                "run -np 2 --example goodbye     | hello",
                "run -np 2 Missing.java          | there is no file",
                "run -np 2 ./missing.sh          | there is no file",
                "run -np 2 no-such-command       | on the PATH",
                "run -np 2 pom.xml               | write ./pom.xml",
                "run -np 2 ./pom.xml             | not executable",
                "run -np 2 -J-Xmx1g true         | --jvm-option",
                "bench -np 1                     | nothing to measure",
                "bench                           | nothing to measure",
                "bench -np 2 -b 1M -e 1K         | above --max-bytes",
                "bench -np 2 -b 0                | at least 4",
                "bench -np 2 -e lots             | a size such as",
                "bench -np 2 -e 99999999999G     | too large",
                "bench -np 2 -e 8G               | --off-heap",
                "bench -np 2 -f 1                | --step-factor",
                "bench -np 2 --seconds NaN       | --seconds"
            })
    void badUsageIsOneClearError(String line, String expected) {
        StringWriter err = new StringWriter();
        int exitCode = Main.commandLine().setErr(new PrintWriter(err)).execute(line.split(" "));
        assertThat(exitCode).isEqualTo(2);
        assertThat(err.toString()).startsWith("horovod4j: ").contains(expected).doesNotContain("Exception");
    }

    @ParameterizedTest
    @ValueSource(strings = {"echo", "-- echo", "--example hello", "--example=hello"})
    void whatFollowsTheProgramIsItsOwn(String program) throws IOException {
        List<String> arguments = List.of("--help", "-np", "9", "--", "@pom.xml", "", "'a'", "--example", "settings");
        CommandLine command = Main.commandLine();
        command.parseArgs(Stream.concat(Stream.of(("run -np 2 " + program).split(" ")), arguments.stream())
                .toArray(String[]::new));
        RunCommand run = command.getSubcommands().get("run").getCommand();
        assertThat(run.rankCount).isEqualTo(2);
        assertThat(run.rankCommand()).endsWith(arguments.toArray(String[]::new));
    }
}
