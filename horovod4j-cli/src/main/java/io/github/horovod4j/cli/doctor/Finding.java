package io.github.horovod4j.cli.doctor;

import java.util.Locale;

/**
 * One line of the doctor's report.
 *
 * @param text what was found, and then, unless all is well, what to do
 */
public record Finding(Level level, String topic, String text) {
    /** How much a finding matters. */
    public enum Level {
        OK,
        /** Jobs run, but more slowly or without a feature. */
        NOTE,
        /** Jobs may fail. */
        PROBLEM
    }

    static Finding ok(String topic, String text) {
        return new Finding(Level.OK, topic, text);
    }

    static Finding note(String topic, String text) {
        return new Finding(Level.NOTE, topic, text);
    }

    static Finding problem(String topic, String text) {
        return new Finding(Level.PROBLEM, topic, text);
    }

    String row() {
        return String.format("  %-8s %-12s %s", level.name().toLowerCase(Locale.ROOT), topic, text);
    }
}
