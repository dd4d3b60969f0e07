package io.github.horovod4j.kvstore;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.internal.engine.Job;
import io.github.horovod4j.internal.store.Update;
import io.github.horovod4j.training.UpdateRule;
import java.util.Objects;

/** What a push does with its values. Immutable. */
public final class Aggregator {
    /** Adds each to the stored value. Integers wrap around. */
    public static final Aggregator ADD = new Aggregator(Update.of(Update.Kind.ADD));

    /** Keeps the larger, as {@link Math#max} does. */
    public static final Aggregator MAX = new Aggregator(Update.of(Update.Kind.MAX));

    /** Keeps the smaller, as {@link Math#min} does. */
    public static final Aggregator MIN = new Aggregator(Update.of(Update.Kind.MIN));

    /** Keeps the pushed value. */
    public static final Aggregator REPLACE = new Aggregator(Update.of(Update.Kind.REPLACE));

    static final Aggregator MEAN = new Aggregator(Update.of(Update.Kind.MEAN));

    final Update update;

    private Aggregator(Update update) {
        this.update = update;
    }

    /**
     * Applies the function that the servers have under this name in their {@link StoreOptions}. If one lacks it, or it
     * throws, the whole push is undone. For that the push locks the table on one server after another, so it is slower
     * than the built-in kinds: give it many cells at once.
     */
    public static Aggregator function(String name) {
        return new Aggregator(new Update(Update.Kind.FUNCTION, checkedName(name), null));
    }

    /**
     * Takes the values as a gradient, and has the servers update the pushed cells by {@code rule}. Other cells and
     * their optimizer state stay as they are, and a cell that is given twice gets the sum.
     *
     * <p>The state lies with the table, which counts one step for each such push or synchronous round. The rule travels
     * with the push, so to change a hyperparameter, push with another rule. A round goes by the lowest rank's.
     */
    public static Aggregator optimizer(UpdateRule rule) {
        return new Aggregator(new Update(Update.Kind.GRADIENT, "", requireNonNull(rule, "rule")));
    }

    static String checkedName(String name) {
        if (name.isEmpty() || name.length() > Job.MAX_NAME_CHARS) {
            throw new IllegalArgumentException(
                    "A function's name has 1 to " + Job.MAX_NAME_CHARS + " chars, not " + name.length() + ".");
        }
        return name;
    }

    @Override
    public String toString() {
        return update.function().isEmpty()
                ? Objects.toString(update.rule(), update.kind().name())
                : '"' + update.function() + '"';
    }
}
