package io.github.horovod4j.internal.store;

import io.github.horovod4j.tensor.DataType;
import java.util.List;
import java.util.Map;
import java.util.NoSuchElementException;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.DoubleBinaryOperator;
import java.util.function.LongBinaryOperator;

/**
 * A store's options. All ranks agree on all but the functions.
 *
 * @param servers the ranks that hold the data, ascending
 * @param staleness how many pushes a rank may be ahead of the slowest, under bounded staleness
 */
public record StoreConfig(List<Integer> servers, Consistency consistency, int staleness, Functions functions) {
    /** The public API's mode, which lies in a layer above. */
    public enum Consistency {
        SYNCHRONOUS,
        ASYNCHRONOUS,
        BOUNDED_STALENESS
    }

    boolean isSynchronous() {
        return consistency == Consistency.SYNCHRONOUS;
    }

    boolean isAsynchronous() {
        return consistency == Consistency.ASYNCHRONOUS;
    }

    /** The users' functions that a server knows, by name. Each takes the stored value and then the pushed one. */
    public record Functions(Map<String, DoubleBinaryOperator> real, Map<String, LongBinaryOperator> integer) {
        /** Returns the function on the bits of such elements, or throws {@link NoSuchElementException}. */
        LongBinaryOperator onBits(String name, DataType type) {
            DoubleBinaryOperator onReals = real.get(name);
            LongBinaryOperator onIntegers = integer.get(name);
            if (onReals != null && type.isFloatingPoint()) {
                return ElementRuns.onBits(onReals, type);
            }
            if (onIntegers != null && !type.isFloatingPoint()) {
                return onIntegers;
            }
            Set<String> known = new TreeSet<>(type.isFloatingPoint() ? real.keySet() : integer.keySet());
            throw new NoSuchElementException(
                    "it has no " + (type.isFloatingPoint() ? "real" : "integer") + " function \"" + name + "\", only "
                            + known + ". Register it in the StoreOptions of every server");
        }
    }
}
