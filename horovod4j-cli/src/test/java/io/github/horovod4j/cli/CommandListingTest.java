package io.github.horovod4j.cli;

import io.github.horovod4j.testing.ApiListing;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/** Holds the subcommands, and every spelling of every flag, to their listing. Hidden flags count too. */
class CommandListingTest {
    @Test
    void commandIsAsListed() throws IOException {
        ApiListing.check("command", lines(Main.commandLine()).stream().sorted().toList());
    }

    private static List<String> lines(CommandLine command) {
        CommandSpec spec = command.getCommandSpec();
        String name = spec.qualifiedName();
        List<String> lines = new ArrayList<>(List.of(name));
        spec.positionalParameters().forEach(parameter -> lines.add(name + " " + parameter.paramLabel()));
        for (OptionSpec option : spec.options()) {
            for (String spelling : option.names()) {
                lines.add(name + " " + spelling + (option.arity().max() == 0 ? "" : " " + option.paramLabel()));
            }
        }
        command.getSubcommands().values().forEach(subcommand -> lines.addAll(lines(subcommand)));
        return lines;
    }
}
