package io.github.horovod4j.checkpoint;

import io.github.horovod4j.tensor.Tensor;
import java.util.AbstractMap;
import java.util.AbstractSet;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The tensors that were read. One that could not be keeps its name here, and asking for its value throws, so that no
 * loop, copy or save loses it unnoticed.
 */
final class TensorMap extends AbstractMap<String, Tensor> {
    private final Map<String, Entry<String, Tensor>> entries = new LinkedHashMap<>();

    /** The entry throws only when its value is asked for, so that a loop can skip it by its name. */
    @SuppressWarnings("NullAway")
    void putUnreadable(String name, String failure) {
        entries.put(name, new SimpleEntry<>(name, null) {
            @Override
            public Tensor getValue() {
                return Optional.ofNullable(super.getValue()).orElseThrow(() -> new CheckpointException(failure, null));
            }
        });
    }

    @Override
    public @Nullable Tensor get(@Nullable Object name) {
        Entry<String, Tensor> entry = entries.get(name);
        return entry == null ? null : entry.getValue();
    }

    @Override
    public @Nullable Tensor put(String name, Tensor tensor) {
        Entry<String, Tensor> entry = entries.putIfAbsent(name, new SimpleEntry<>(name, tensor));
        return entry == null ? null : entry.setValue(tensor);
    }

    @Override
    @SuppressWarnings("NullAway") // Unlike getValue, this gives what an entry holds without throwing.
    public @Nullable Tensor remove(@Nullable Object name) {
        Entry<String, Tensor> entry = entries.remove(name);
        return entry == null ? null : entry.setValue(null);
    }

    @Override
    public boolean containsKey(@Nullable Object name) {
        return entries.containsKey(name);
    }

    @Override
    public Set<Entry<String, Tensor>> entrySet() {
        return new AbstractSet<>() {
            @Override
            public int size() {
                return entries.size();
            }

            @Override
            public Iterator<Entry<String, Tensor>> iterator() {
                return entries.values().iterator();
            }
        };
    }

    @Override
    public String toString() {
        return entries.values().stream().map(Entry::toString).collect(Collectors.joining(", ", "{", "}"));
    }
}
