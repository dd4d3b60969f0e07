package io.github.horovod4j.cli.options;

import io.github.horovod4j.internal.settings.Setting;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * One of horovodrun's options that is a setting here, or nothing.
 *
 * @param names empty if only the config file has it
 * @param opposites the names that turn a switch off
 * @param label what the help calls its value: empty for a switch, two words for two values
 * @param key its section and key in the config file, or empty
 */
record Flag(List<String> names, List<String> opposites, String label, String key, Effect effect) {
    /** What giving the flag does. A switch has the value true or false. */
    sealed interface Effect {}

    /** Sets a setting. {@code convert} throws {@link IllegalArgumentException} for what is not {@code expected}. */
    record Sets(Setting<?> setting, UnaryOperator<String> convert, String expected, String help) implements Effect {}

    /** Draws a notice. */
    record Ignored(String reason) implements Effect {}

    /** Ends the command. */
    record Refused(String reason) implements Effect {}

    /** Reads a row's first column, such as {@code --a|--b N} or {@code --on/--off}. */
    static Flag of(String syntax, String key, Effect effect) {
        String[] namesAndLabel = syntax.split(" ", 2);
        String[] onAndOff = namesAndLabel[0].split("/", 2);
        return new Flag(
                alternatives(onAndOff[0]),
                alternatives(onAndOff.length > 1 ? onAndOff[1] : ""),
                namesAndLabel.length > 1 ? namesAndLabel[1] : "",
                key,
                effect);
    }

    private static List<String> alternatives(String text) {
        return text.isEmpty() ? List.of() : List.of(text.split("\\|", -1));
    }

    boolean isSwitch() {
        return label.isEmpty();
    }

    /** Tells whether repeating the flag adds to its value. */
    boolean isList() {
        return label.endsWith("...");
    }
}
