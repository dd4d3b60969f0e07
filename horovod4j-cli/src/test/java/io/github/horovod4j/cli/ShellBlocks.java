package io.github.horovod4j.cli;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.cli.options.SettingFlags;
import io.github.horovod4j.cli.program.Examples;
import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.manual.Page;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import picocli.CommandLine.ParseResult;

/** Checks the manual's commands: those that are shown with their output by running them, and the rest without. */
final class ShellBlocks {
    private static final Pattern SCRIPT = Pattern.compile("(?<![\\w/.])(scripts|\\.ci)/[\\w/-]+");

    /** With no path to search and slashes forbidden, bash can start nothing. It reports each command's words. */
    private static final String REHEARSAL = """
            report() { local IFS=$'\\t'; echo "+$IFS$*" >&2; }
            command_not_found_handle() { report "$@"; }
            exec() { "$@"; }
            cd() { :; }
            export() { [[ $1 == PATH=* ]] || builtin export "$@"; }
            %s
            PATH=/dev/null
            set -eur
            """;

    private ShellBlocks() {}

    /** Has bash read and expand a block with every program stubbed, and then parses its horovod4j commands. */
    static void rehearse(String code, Path folder) throws IOException, InterruptedException {
        String scripts = SCRIPT.matcher(code)
                .results()
                .map(MatchResult::group)
                .map(script -> "%s() { report %s \"$@\"; }\n".formatted(script, script))
                .collect(joining());
        ProcessBuilder bash = new ProcessBuilder("bash", "-c", REHEARSAL.formatted(scripts) + code, "block");
        try (Child shell = Child.start(bash.directory(folder.toFile()))) {
            shell.awaitSuccess()
                    .err()
                    .lines()
                    .filter(line -> line.startsWith("+\t"))
                    .forEach(line -> parse(List.of(line.substring(2).split("\t", -1))));
        }
    }

    /** Gives a command to the real parser if it is ours, or if it is another's that ends in a horovod4jrun. */
    static void parse(List<String> words) {
        List<String> names = words.stream()
                .map(word -> word.substring(word.lastIndexOf('/') + 1))
                .toList();
        int start = names.get(0).equals("horovod4j") ? 0 : names.indexOf("horovod4jrun");
        if (start < 0) {
            return;
        }
        List<String> arguments = new ArrayList<>(words.subList(start + 1, words.size()));
        if (names.get(start).equals("horovod4jrun")) {
            arguments.add(0, "run");
        }
        ParseResult subcommand =
                Main.commandLine().parseArgs(arguments.toArray(String[]::new)).subcommand();
        if (subcommand != null && subcommand.commandSpec().userObject() instanceof RunCommand run) {
            SettingFlags.read(subcommand, null);
            run.programFlags.example.stream().limit(1).forEach(Examples.bundled()::named);
        }
    }

    /**
     * Runs the lines that start with a prompt. Each of the others must be a line of the output, in any order since
     * ranks print side by side. Three dots stand for any text.
     */
    static void run(String transcript, Path folder) throws IOException, InterruptedException {
        String commands = transcript
                .lines()
                .filter(line -> line.startsWith("$ "))
                .map(line -> line.substring(2).replace("scripts/horovod4j", "horovod4j"))
                .collect(joining("\n"));
        ProcessBuilder bash = new ProcessBuilder("bash", "-ec", commands).directory(folder.toFile());
        bash.environment().put("PATH", Page.CHECKOUT.resolve("scripts") + File.pathSeparator + System.getenv("PATH"));
        bash.environment().put("JAVA_TOOL_OPTIONS", String.join(" ", Child.BRIEF));

        try (Child shell = Child.start(bash)) {
            String output = shell.awaitSuccess().output();
            transcript
                    .lines()
                    .filter(line -> !line.startsWith("$ "))
                    .forEach(line -> assertThat(output).containsPattern(patternOf(line)));
        }
    }

    private static String patternOf(String line) {
        return Stream.of(line.split("\\.\\.\\.", -1)).map(Pattern::quote).collect(joining(".*", "(?m)^", "$"));
    }
}
