package io.github.horovod4j.cli;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.cli.program.Examples;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import picocli.AutoComplete;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/** Writes bash's completion of both commands to the file that it is given. The build runs it. */
public final class Completion {
    private Completion() {}

    public static void main(String[] arguments) throws IOException {
        CommandLine command = Main.commandLine();
        CommandLine run = requireNonNull(command.getSubcommands().get("run"));
        offerExamples(run.getCommandSpec());
        String script = AutoComplete.bash("horovod4j", command) + AutoComplete.bash("horovod4jrun", run);
        // Picocli turns off bash's fallback on file names, which is what completes the program and its arguments.
        Files.writeString(Path.of(arguments[0]), script.replace("compopt +o default", "compopt -o default"));
    }

    private static void offerExamples(CommandSpec run) {
        OptionSpec example = run.findOption("--example");
        List<String> names = List.of(Examples.bundled().names().split(", ", -1));
        run.remove(example);
        run.addOption(example.toBuilder().completionCandidates(names).build());
    }
}
