package io.github.horovod4j.checkpoint;

import io.github.horovod4j.tensor.Tensor;
import java.util.AbstractMap;
import java.util.AbstractSet;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The tensors that were read. One that could not be keeps its name here, and asking for its value throws, so that no
 * loop, copy or save loses it unnoticed.
 */
final class TensorMap extends AbstractMap<String, Tensor> {
    /** An unreadable tensor is null. */
    private final Map<String, @Nullable Tensor> tensors = new LinkedHashMap<>();

    private final Map<String, String> failures = new HashMap<>();

    void putUnreadable(String name, String failure) {
        tensors.put(name, null);
        failures.put(name, failure);
    }

    @Override
    public @Nullable Tensor get(@Nullable Object name) {
        Tensor tensor = tensors.get(name);
        String failure = failures.get(name);
        if (tensor == null && failure != null && containsKey(name)) {
            throw new CheckpointException(failure, null);
        }
        return tensor;
    }

    @Override
    public @Nullable Tensor put(String name, Tensor tensor) {
        return tensors.put(name, tensor);
    }

    @Override
    public @Nullable Tensor remove(@Nullable Object name) {
        return tensors.remove(name);
    }

    @Override
    public boolean containsKey(@Nullable Object name) {
        return tensors.containsKey(name);
    }

    @Override
    public Set<Entry<String, Tensor>> entrySet() {
        return new AbstractSet<>() {
            @Override
            public int size() {
                return tensors.size();
            }

            @Override
            public Iterator<Entry<String, Tensor>> iterator() {
                Iterator<String> names = tensors.keySet().iterator();
                return new Iterator<>() {
                    @Override
                    public boolean hasNext() {
                        return names.hasNext();
                    }

                    @Override
                    public Entry<String, Tensor> next() {
                        return entryOf(names.next());
                    }

                    @Override
                    public void remove() {
                        names.remove();
                    }
                };
            }
        };
    }

    /** It throws only when its value is asked for, so that a loop can skip an unreadable tensor by its name. */
    @SuppressWarnings("NullAway")
    private Entry<String, Tensor> entryOf(String name) {
        return new SimpleEntry<>(name, tensors.get(name)) {
            @Override
            public Tensor getValue() {
                Tensor tensor = super.getValue();
                return tensor == null ? get(name) : tensor;
            }

            @Override
            public Tensor setValue(Tensor tensor) {
                put(name, tensor);
                return super.setValue(tensor);
            }
        };
    }

    @Override
    public String toString() {
        return tensors.toString();
    }
}
