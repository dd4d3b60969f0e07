package io.github.horovod4j.internal.store;

import static java.util.Objects.requireNonNull;

import io.github.horovod4j.tensor.DataType;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.OptionalInt;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.DoubleBinaryOperator;
import java.util.function.LongBinaryOperator;

/**
 * A store's options. All ranks agree on all but the users' functions, which take the stored value and the pushed one.
 *
 * @param servers the ranks that hold the data, ascending
 * @param staleness how many pushes a rank may be ahead of the slowest, or nothing if any number
 */
public record StoreConfig(
        List<Integer> servers,
        boolean synchronous,
        OptionalInt staleness,
        Map<String, DoubleBinaryOperator> realFunctions,
        Map<String, LongBinaryOperator> integerFunctions) {
    /** Returns a function on the bits of such elements, or throws {@link NoSuchElementException}. */
    LongBinaryOperator function(String name, DataType type) {
        Set<String> known = type.isFloatingPoint() ? realFunctions.keySet() : integerFunctions.keySet();
        if (!known.contains(name)) {
            throw new NoSuchElementException(
                    "it has no " + (type.isFloatingPoint() ? "real" : "integer") + " function \"" + name + "\", only "
                            + new TreeSet<>(known) + ". Register it in the StoreOptions of every server");
        }
        if (!type.isFloatingPoint()) {
            return requireNonNull(integerFunctions.get(name));
        }
        DoubleBinaryOperator real = requireNonNull(realFunctions.get(name));
        return (a, b) -> Runs.bitsOf(real.applyAsDouble(Runs.valueOf(a, type), Runs.valueOf(b, type)), type);
    }
}
