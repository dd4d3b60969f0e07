package io.github.horovod4j.internal.log;

import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.Locale;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * Logs through the JDK's own facade, so the library brings no logging dependency, and a warning reaches standard error
 * even in a program that has set up no logging.
 *
 * <p>A log belongs to the process and not to a job, so its two settings are read from the process each time.
 */
public final class Log {
    public static final String LEVEL_SETTING = "HOROVOD_LOG_LEVEL";
    public static final String HIDE_TIME_SETTING = "HOROVOD_LOG_HIDE_TIME";

    private Log() {}

    public static void warn(String message) {
        if (level().shows(LogLevel.WARNING) && !offer(System.Logger.Level.WARNING, message)) {
            print("WARNING", message);
        }
    }

    /** A line that was asked for, and that the program's logging would drop, goes to standard error instead. */
    public static void debug(String message) {
        if (!offer(System.Logger.Level.DEBUG, message) && level().shows(LogLevel.DEBUG)) {
            print("DEBUG", message);
        }
    }

    /** Returns false for a debug line that the logging drops, or if it throws, as it does with no descriptor left. */
    private static boolean offer(System.Logger.Level level, String message) {
        try {
            System.Logger logger = System.getLogger("io.github.horovod4j");
            logger.log(level, message);
            return level != System.Logger.Level.DEBUG || logger.isLoggable(level);
        } catch (RuntimeException | Error broken) {
            return false;
        }
    }

    @SuppressWarnings("SystemOut")
    private static void print(String level, String message) {
        String time = hidesTime() ? "" : Instant.now().truncatedTo(ChronoUnit.MILLIS) + " ";
        System.err.println(time + "horovod4j " + level + ": " + message);
    }

    /** A bad value counts as the default here. It is {@code init} that refuses it. */
    public static LogLevel level() {
        String given = read(LEVEL_SETTING);
        return Stream.of(LogLevel.values())
                .filter(level -> level.name().equalsIgnoreCase(given))
                .findAny()
                .orElse(LogLevel.WARNING);
    }

    public static boolean hidesTime() {
        String given = read(HIDE_TIME_SETTING);
        return given.equals("1") || Boolean.parseBoolean(given);
    }

    private static String read(String setting) {
        String property = System.getProperty(setting.toLowerCase(Locale.ROOT).replace('_', '.'), "");
        return (property.isBlank() ? Objects.requireNonNullElse(System.getenv(setting), "") : property).strip();
    }
}
