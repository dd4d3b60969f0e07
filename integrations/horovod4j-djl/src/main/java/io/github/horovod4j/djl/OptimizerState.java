package io.github.horovod4j.djl;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.nn.Parameter;
import ai.djl.training.optimizer.Optimizer;
import io.github.horovod4j.tensor.Tensor;
import java.lang.reflect.Field;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Reaches what a DJL optimizer remembers. It has no accessors, so this is the one place that reflects. DJL keys that
 * state by parameter ids, which differ between JVMs, and here it gets the parameters' names.
 */
final class OptimizerState {
    /** The type of field that {@code Optimizer.withDefaultState} fills. */
    private static final String SLOT_TYPE =
            "java.util.Map<java.lang.String, java.util.Map<ai.djl.Device, ai.djl.ndarray.NDArray>>";

    private final Optimizer optimizer;

    OptimizerState(Optimizer optimizer) {
        this.optimizer = optimizer;
    }

    /** Returns arrays such as {@code means/NAME}. Any that the optimizer has yet to make is made as it would, zero. */
    Map<String, NDArray> slots(Map<String, Parameter> parameters) {
        Map<String, NDArray> arrays = new LinkedHashMap<>();
        slotFields()
                .forEach((slotName, slot) -> parameters.forEach((name, parameter) -> {
                    NDArray weight = parameter.getArray();
                    arrays.put(
                            slotName + "/" + name,
                            slot.computeIfAbsent(parameter.getId(), id -> new ConcurrentHashMap<>())
                                    .computeIfAbsent(weight.getDevice(), device -> lastingZerosLike(weight)));
                }));
        return arrays;
    }

    private static NDArray lastingZerosLike(NDArray weight) {
        NDArray zeros = weight.zerosLike();
        zeros.detach();
        return zeros;
    }

    @SuppressWarnings("unchecked") // The filter checks the whole type.
    private Map<String, Map<String, Map<Device, NDArray>>> slotFields() {
        Map<String, Map<String, Map<Device, NDArray>>> slots = new TreeMap<>();
        for (Class<?> type = optimizer.getClass(); type != Optimizer.class; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                if (field.getGenericType().getTypeName().equals(SLOT_TYPE)) {
                    slots.put(field.getName(), (Map<String, Map<Device, NDArray>>) read(type, field.getName()));
                }
            }
        }
        return slots;
    }

    /** Returns a copy of how often each parameter has been updated, which schedules and Adam's correction read. */
    Tensor updateCounts(Collection<Parameter> parameters) {
        int initial = (Integer) read(Optimizer.class, "beginNumUpdate");
        Map<String, Integer> counts = countsById();
        return Tensor.wrap(parameters.stream()
                .mapToInt(parameter -> counts.getOrDefault(parameter.getId(), initial))
                .toArray());
    }

    void setUpdateCounts(Collection<Parameter> parameters, Tensor values) {
        Map<String, Integer> counts = countsById();
        List<Parameter> inOrder = List.copyOf(parameters);
        for (int i = 0; i < inOrder.size(); i++) {
            counts.put(inOrder.get(i).getId(), (int) values.getLong(i));
        }
        try {
            field(Optimizer.class, "numUpdate")
                    .setInt(optimizer, counts.values().stream().reduce(0, Math::max));
        } catch (ReflectiveOperationException e) {
            throw unreachable(e);
        }
    }

    @SuppressWarnings("unchecked")
    private Map<String, Integer> countsById() {
        return (Map<String, Integer>) read(Optimizer.class, "updateCounts");
    }

    private Object read(Class<?> type, String name) {
        try {
            return field(type, name).get(optimizer);
        } catch (ReflectiveOperationException e) {
            throw unreachable(e);
        }
    }

    private static Field field(Class<?> type, String name) throws NoSuchFieldException {
        Field field = type.getDeclaredField(name);
        field.setAccessible(true);
        return field;
    }

    private static IllegalStateException unreachable(ReflectiveOperationException cause) {
        return new IllegalStateException(
                "This version of DJL keeps its optimizers' state in an unknown way. Use DJL 0.36.", cause);
    }
}
