package io.github.horovod4j.internal.log;

/**
 * Logs through the JDK's own facade, so the library brings no logging dependency, and a warning reaches standard error
 * even in a program that has set up no logging.
 */
public final class Log {
    private Log() {}

    public static void warn(String message) {
        logger().log(System.Logger.Level.WARNING, message);
    }

    public static void debug(String message) {
        logger().log(System.Logger.Level.DEBUG, message);
    }

    private static System.Logger logger() {
        return System.getLogger("io.github.horovod4j");
    }
}
