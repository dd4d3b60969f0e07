package io.github.horovod4j.cli;

import io.github.horovod4j.config.HorovodConfig;
import io.github.horovod4j.internal.settings.Setting;
import io.github.horovod4j.internal.settings.SettingTable;
import io.github.horovod4j.internal.settings.Settings;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Help;
import picocli.CommandLine.Help.Column;
import picocli.CommandLine.Help.TextTable;

/** {@code horovod4j settings}. */
@Command(name = "settings", description = "List every setting with its meaning, default and current value.")
final class SettingsCommand implements Callable<Integer> {
    private static final int INDENT_CHARS = 4;
    private static final int WIDTH_CHARS = 100;

    @Override
    public Integer call() {
        Settings settings;
        try {
            settings = Settings.of(HorovodConfig.defaults());
        } catch (IllegalArgumentException badValue) {
            System.err.println("horovod4j: " + badValue.getMessage());
            return ExitCode.USAGE;
        }
        SettingTable.all().forEach(setting -> System.out.println(describe(setting, settings)));
        settings.unknownNameWarnings().forEach(warning -> System.err.println("horovod4j: " + warning));
        return ExitCode.OK;
    }

    private static String describe(Setting<?> setting, Settings settings) {
        String byDefault = setting.defaultText().isEmpty() ? "unset" : setting.defaultText();
        String current = settings.givenText(setting)
                .map(text -> setting.equals(SettingTable.SECRET) ? "(hidden)" : text)
                .orElse(byDefault);
        return "%s = %s  (default: %s)%n%s".formatted(setting.name(), current, byDefault, wrapped(setting.meaning()));
    }

    private static String wrapped(String text) {
        TextTable table = TextTable.forColumns(
                Help.defaultColorScheme(Help.Ansi.OFF), new Column(WIDTH_CHARS, INDENT_CHARS, Column.Overflow.WRAP));
        table.indentWrappedLines = 0;
        table.addRowValues(text);
        return table.toString();
    }
}
