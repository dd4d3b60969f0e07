package io.github.horovod4j.djl;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reaches what DJL has no accessor for. This is the one place that opens its fields. */
final class Fields {
    private Fields() {}

    /** Returns the object's own and inherited fields that may be opened. */
    static List<Field> of(Object owner) {
        List<Field> fields = new ArrayList<>();
        for (Class<?> type = owner.getClass(); type != null; type = type.getSuperclass()) {
            Stream.of(type.getDeclaredFields())
                    .filter(field -> !Modifier.isStatic(field.getModifiers()) && field.trySetAccessible())
                    .forEach(fields::add);
        }
        return fields;
    }

    static Field named(Class<?> type, String name) {
        try {
            Field field = type.getDeclaredField(name);
            field.setAccessible(true);
            return field;
        } catch (NoSuchFieldException e) {
            throw unknownVersion(e);
        }
    }

    static Object read(Class<?> type, String name, Object owner) {
        return requireNonNull(read(named(type, name), owner));
    }

    static @Nullable Object read(Field field, Object owner) {
        try {
            return field.get(owner);
        } catch (IllegalAccessException e) {
            throw unknownVersion(e);
        }
    }

    static void write(Field field, Object owner, Object value) {
        try {
            field.set(owner, value);
        } catch (IllegalAccessException e) {
            throw unknownVersion(e);
        }
    }

    private static IllegalStateException unknownVersion(ReflectiveOperationException cause) {
        return new IllegalStateException("This version of DJL keeps its state in an unknown way. Use DJL 0.36.", cause);
    }
}
