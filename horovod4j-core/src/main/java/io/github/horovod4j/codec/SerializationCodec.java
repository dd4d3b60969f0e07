package io.github.horovod4j.codec;

import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InvalidClassException;
import java.io.ObjectInputFilter;
import java.io.ObjectInputStream;
import java.io.ObjectOutputStream;
import java.io.ObjectStreamClass;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Java serialisation behind an allow-list. */
final class SerializationCodec<T> implements Codec<T> {
    private static final int MAX_DEPTH = 200;

    /** A hash table is sized from a count in the stream, and is a few times longer than its entries. */
    private static final int MAX_ELEMENTS_PER_BYTE = 16;

    /** The collections ask about arrays of the last two before they allocate their tables. */
    private static final List<Class<?>> HARMLESS = List.of(
            String.class,
            Boolean.class,
            Character.class,
            Byte.class,
            Short.class,
            Integer.class,
            Long.class,
            Float.class,
            Double.class,
            Object.class,
            Map.Entry.class);

    private final Class<T> type;
    private final Set<Class<?>> allowed = new HashSet<>();

    SerializationCodec(Class<T> type, List<Class<?>> others) {
        this.type = type;
        Stream.of(List.<Class<?>>of(type), others, HARMLESS)
                .flatMap(List::stream)
                .forEach(listed -> {
                    for (Class<?> each = elementOf(listed); each != null; each = each.getSuperclass()) {
                        allowed.add(each);
                    }
                });
    }

    @Override
    public String name() {
        return "serializable " + type.getName();
    }

    @Override
    public byte[] encode(T value) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (ObjectOutputStream out = new ObjectOutputStream(bytes)) {
            out.writeObject(value);
        }
        return bytes.toByteArray();
    }

    @Override
    public T decode(byte[] bytes) throws IOException {
        List<String> objections = new ArrayList<>();
        try (ObjectInputStream in = new Reader(bytes)) {
            in.setObjectInputFilter(seen -> {
                objection(seen, bytes.length).ifPresent(objections::add);
                return objections.isEmpty() ? ObjectInputFilter.Status.ALLOWED : ObjectInputFilter.Status.REJECTED;
            });
            return type.cast(in.readObject());
        } catch (ClassNotFoundException | InvalidClassException e) {
            throw new IOException(objections.isEmpty() ? e.toString() : objections.get(0), e);
        }
    }

    private Optional<String> objection(ObjectInputFilter.FilterInfo seen, int streamBytes) {
        if (seen.depth() > MAX_DEPTH || seen.arrayLength() > (long) MAX_ELEMENTS_PER_BYTE * streamBytes) {
            return Optional.of(
                    "the value is nested more than " + MAX_DEPTH + " deep, or claims an array larger than itself");
        }
        return Optional.ofNullable(seen.serialClass())
                .map(SerializationCodec::elementOf)
                .filter(each -> !each.isPrimitive() && !allowed.contains(each) && !isImmutableCollection(each))
                .map(each -> each.getName() + " is not on the codec's allow-list");
    }

    /** The classes behind {@code List.of} and its kin are not public, so a caller could not list them. */
    private static boolean isImmutableCollection(Class<?> type) {
        return type.getName().equals("java.util.CollSer")
                || type.getName().startsWith("java.util.ImmutableCollections$");
    }

    private static Class<?> elementOf(Class<?> type) {
        return type.isArray() ? elementOf(type.getComponentType()) : type;
    }

    /** Finds classes among those that the caller gave, which may come from a loader that the library cannot see. */
    private final class Reader extends ObjectInputStream {
        Reader(byte[] bytes) throws IOException {
            super(new ByteArrayInputStream(bytes));
        }

        @Override
        protected Class<?> resolveClass(ObjectStreamClass described) throws IOException, ClassNotFoundException {
            for (Class<?> each : allowed) {
                for (Class<?> form : List.of(each, each.arrayType())) {
                    if (form.getName().equals(described.getName())) {
                        return form;
                    }
                }
            }
            return super.resolveClass(described);
        }
    }
}
