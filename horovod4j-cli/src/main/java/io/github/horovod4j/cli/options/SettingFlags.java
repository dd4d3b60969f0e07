package io.github.horovod4j.cli.options;

import io.github.horovod4j.cli.error.CannotRunException;
import java.nio.file.Path;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;
import picocli.CommandLine.ParseResult;

/** Puts the rows of {@link FlagTable} on a command, and reads what it was given. */
public final class SettingFlags {
    private SettingFlags() {}

    public static void addAllTo(CommandSpec command) {
        add(FlagTable.FLAGS, command);
    }

    /** Adds only those that bear on how hosts meet. */
    public static void addNetworkFlagsTo(CommandSpec command) {
        add(FlagTable.NETWORK_FLAGS, command);
    }

    private static void add(List<Flag> flags, CommandSpec command) {
        for (Flag flag : flags) {
            if (!flag.names().isEmpty()) {
                String help = flag.effect() instanceof Flag.Sets sets ? sets.help() : "";
                String opposite = flag.opposites().isEmpty()
                        ? ""
                        : " The opposite is " + flag.opposites().get(0) + ".";
                command.addOption(option(flag, flag.names())
                        .hidden(help.isEmpty())
                        .description(help + opposite)
                        .build());
            }
            if (!flag.opposites().isEmpty()) {
                command.addOption(option(flag, flag.opposites()).hidden(true).build());
            }
        }
    }

    private static OptionSpec.Builder option(Flag flag, List<String> names) {
        OptionSpec.Builder option = OptionSpec.builder(names.toArray(String[]::new));
        return flag.isSwitch()
                ? option.type(boolean.class).arity("0")
                : option.type(String[].class)
                        .arity(flag.label().contains(" ") ? "2" : "1")
                        .paramLabel(flag.label())
                        .hideParamSyntax(true);
    }

    /** Flags beat the file, wherever they stand. */
    public static SettingChoices read(ParseResult parsed, @Nullable Path configFile) {
        SettingChoices choices = new SettingChoices();
        if (configFile != null) {
            ConfigFile.read(configFile, choices);
        }
        for (Flag flag : FlagTable.FLAGS) {
            boolean on = isGiven(flag.names(), parsed);
            boolean off = isGiven(flag.opposites(), parsed);
            if (on && off) {
                throw new CannotRunException("give " + flag.names().get(0) + " or "
                        + flag.opposites().get(0) + ", not both.");
            }
            if (on || off) {
                String name = flag.names().get(0);
                choices.choose(flag, name, flag.isSwitch() ? Boolean.toString(on) : valueOf(flag, parsed));
            }
        }
        return choices;
    }

    private static boolean isGiven(List<String> names, ParseResult parsed) {
        return !names.isEmpty() && parsed.hasMatchedOption(names.get(0));
    }

    private static String valueOf(Flag flag, ParseResult parsed) {
        String[] values = parsed.matchedOption(flag.names().get(0)).getValue();
        return flag.isList() ? String.join(",", values) : values[values.length - 1];
    }
}
