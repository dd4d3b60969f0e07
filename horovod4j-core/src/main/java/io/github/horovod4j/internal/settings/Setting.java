package io.github.horovod4j.internal.settings;

import java.util.Locale;

/**
 * One row of the table of settings.
 *
 * @param name the environment variable
 * @param defaultText the value when nothing sets it, or empty if there is none
 * @param meaning one or two sentences for the manual
 */
public record Setting<T>(String name, Syntax<T> syntax, String defaultText, Scope scope, String meaning) {
    /** Who sets a setting, and who must agree on it. */
    public enum Scope {
        /** Each rank may have its own value. */
        RANK,
        /** All ranks must have the same value. */
        JOB,
        /** Set by whatever starts the job. */
        LAUNCHER
    }

    /** Returns the matching system property: {@code horovod.cycle.time} for {@code HOROVOD_CYCLE_TIME}. */
    public String propertyName() {
        return name.toLowerCase(Locale.ROOT).replace('_', '.');
    }

    /** Reads a value. {@code origin} completes the error's "NAME is x ...". */
    public T parse(String text, String origin) {
        try {
            return syntax.parser().apply(text);
        } catch (IllegalArgumentException | ArithmeticException e) {
            throw new IllegalArgumentException(
                    name + " is \"" + text + "\" " + origin + ", but it takes " + syntax.expected() + ".", e);
        }
    }
}
