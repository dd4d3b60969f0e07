package io.github.horovod4j.elastic;

import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.training.Stateful;
import java.util.Map;

/** A number that is part of an {@link ElasticState}, such as a count of steps. It starts at 0. Not thread-safe. */
public final class Counter implements Stateful {
    private final long[] value = {0};

    /** Makes a counter at 0. */
    public Counter() {}

    /** Returns the number. */
    public long get() {
        return value[0];
    }

    /** Sets the number. */
    public void set(long newValue) {
        value[0] = newValue;
    }

    /** Adds one, and returns the new number. */
    public long increment() {
        return ++value[0];
    }

    /** Returns the number as the scalar {@code value}. */
    @Override
    public Map<String, Tensor> sharedState() {
        return Map.of("value", Tensor.wrap(value).reshape());
    }

    @Override
    public String toString() {
        return Long.toString(value[0]);
    }
}
