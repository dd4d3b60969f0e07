package io.github.horovod4j.cli;

import static java.util.stream.Collectors.joining;

import io.github.horovod4j.cli.options.SettingFlags;
import io.github.horovod4j.cli.program.Examples;
import io.github.horovod4j.testing.Child;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ParseResult;

/** Checks the manual's commands without running them. */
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

    /** Has bash expand a block with every program stubbed, parses our commands in it, and returns all its commands. */
    static List<List<String>> rehearse(String code, Path folder) throws IOException, InterruptedException {
        String scripts = SCRIPT.matcher(code)
                .results()
                .map(MatchResult::group)
                .map(script -> "%s() { report %s \"$@\"; }\n".formatted(script, script))
                .collect(joining());
        ProcessBuilder bash = new ProcessBuilder("bash", "-c", REHEARSAL.formatted(scripts) + code, "block");
        try (Child shell = Child.start(bash.directory(folder.toFile()))) {
            List<List<String>> commands = shell.awaitSuccess()
                    .err()
                    .lines()
                    .filter(line -> line.startsWith("+\t"))
                    .map(line -> List.of(line.substring(2).split("\t", -1)))
                    .toList();
            commands.forEach(ShellBlocks::parse);
            return commands;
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
            List<String> example = run.programFlags.example;
            if (!example.isEmpty()) {
                new CommandLine(example(example.get(0)))
                        .parseArgs(example.stream().skip(1).toArray(String[]::new));
            }
        }
    }

    /** Returns the options of a bundled example. */
    static CommandSpec example(String name) {
        try {
            return CommandSpec.forAnnotatedObjectLenient(
                    Class.forName(Examples.bundled().named(name).main()));
        } catch (ClassNotFoundException e) {
            throw new AssertionError(e);
        }
    }
}
