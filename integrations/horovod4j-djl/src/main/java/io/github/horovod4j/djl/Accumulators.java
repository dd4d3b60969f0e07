package io.github.horovod4j.djl;

import ai.djl.training.evaluator.Evaluator;
import ai.djl.training.loss.Loss;
import java.lang.reflect.Field;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.DoubleFunction;
import java.util.function.IntToDoubleFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The numbers that an evaluator and its parts keep for each key, as DJL's own do: in maps from the key. */
final class Accumulators {
    /** What one update adds to an accumulator. */
    enum Term {
        /** A count or a sum over the samples. */
        SUM,
        /** The batch's loss. */
        LOSS,
        /** One, for the batch. */
        BATCH
    }

    private static final Map<Type, DoubleFunction<Number>> BOXES = Map.of(
            Long.class, Math::round,
            Integer.class, value -> (int) Math.round(value),
            Float.class, value -> (float) value,
            Double.class, value -> value);

    private record Accumulator(Map<String, Number> byKey, DoubleFunction<Number> box, Term term) {}

    private final List<Accumulator> all = new ArrayList<>();
    private final Set<Evaluator> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    private boolean addsUp = true;

    /** @param isTheLoss whether it is trained on, and so is taken to be a mean or one number for each sample */
    Accumulators(Evaluator evaluator, boolean isTheLoss) {
        collect(evaluator, isTheLoss);
    }

    @SuppressWarnings("unchecked") // The type's arguments are checked.
    private void collect(Evaluator evaluator, boolean isTheLoss) {
        if (!seen.add(evaluator)) {
            return;
        }
        boolean keepsDjlsSums = Stream.of(evaluator.getClass().getMethods())
                .filter(method -> method.getName().contains("Accumulator"))
                .allMatch(method -> isDjls(method.getDeclaringClass()));
        boolean isLoss = evaluator instanceof Loss;
        addsUp &= keepsDjlsSums && (!isLoss || isTheLoss || isDjls(evaluator.getClass()));
        for (Field field : Fields.of(evaluator)) {
            Object value = Fields.read(field, evaluator);
            DoubleFunction<Number> box = boxOf(field);
            if (box != null && value instanceof Map<?, ?> map) {
                Term term = !isLoss ? Term.SUM : field.getDeclaringClass() == Loss.class ? Term.LOSS : Term.BATCH;
                all.add(new Accumulator((Map<String, Number>) map, box, term));
            }
            Stream<?> parts = value instanceof List<?> list ? list.stream() : Stream.ofNullable(value);
            parts.filter(Evaluator.class::isInstance).forEach(part -> collect((Evaluator) part, isTheLoss));
        }
    }

    private static boolean isDjls(Class<?> type) {
        return type.getPackageName().startsWith("ai.djl.");
    }

    private static @Nullable DoubleFunction<Number> boxOf(Field field) {
        if (Map.class.isAssignableFrom(field.getType()) && field.getGenericType() instanceof ParameterizedType map) {
            Type[] arguments = map.getActualTypeArguments();
            return arguments.length == 2 && arguments[0].equals(String.class) ? BOXES.get(arguments[1]) : null;
        }
        return null;
    }

    /** Tells whether a batch's terms follow from those of its shares. */
    boolean addsUp() {
        return addsUp;
    }

    int size() {
        return all.size();
    }

    Term termOf(int index) {
        return all.get(index).term;
    }

    double[] read(String key) {
        return all.stream()
                .mapToDouble(each -> each.byKey.getOrDefault(key, 0).doubleValue())
                .toArray();
    }

    /** Leaves out the accumulators that do not have the key, as a composite loss's own do not. */
    void write(String key, IntToDoubleFunction values) {
        for (int index = 0; index < all.size(); index++) {
            Accumulator each = all.get(index);
            if (each.byKey.containsKey(key)) {
                each.byKey.put(key, each.box.apply(values.applyAsDouble(index)));
            }
        }
    }
}
