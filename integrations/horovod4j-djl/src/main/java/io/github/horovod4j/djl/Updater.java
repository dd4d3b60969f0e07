package io.github.horovod4j.djl;

import static java.util.Objects.requireNonNull;

import ai.djl.Device;
import ai.djl.ndarray.NDArray;
import ai.djl.ndarray.NDManager;
import ai.djl.training.optimizer.Optimizer;
import io.github.horovod4j.internal.training.MasterWeights;
import io.github.horovod4j.tensor.Tensor;
import java.lang.reflect.Field;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BiConsumer;
import java.util.function.Supplier;

/**
 * Updates weights through a DJL optimizer, and 16-bit ones by way of 32-bit masters. It also shows what the optimizer
 * remembers. DJL keys that by parameter ids, which differ between JVMs, and here it gets the weights' names.
 */
final class Updater {
    /** The type of field that {@code Optimizer.withDefaultState} fills. */
    private static final String SLOT_TYPE =
            "java.util.Map<java.lang.String, java.util.Map<ai.djl.Device, ai.djl.ndarray.NDArray>>";

    private final Optimizer optimizer;
    private final NDManager manager;
    private final Supplier<HostViews> newViews;
    private final Map<String, Integer> countsById;
    private final int initialCount;
    private final Map<String, NDArray> mastersById = new HashMap<>();

    @SuppressWarnings("unchecked")
    Updater(Optimizer optimizer, NDManager manager, Supplier<HostViews> newViews) {
        this.optimizer = optimizer;
        this.manager = manager;
        this.newViews = newViews;
        countsById = (Map<String, Integer>) Fields.read(Optimizer.class, "updateCounts", optimizer);
        initialCount = (Integer) Fields.read(Optimizer.class, "beginNumUpdate", optimizer);
    }

    /** Returns the steps taken, which schedules and Adam's correction read. */
    int stepCount(List<Weight> weights) {
        return weights.stream()
                .mapToInt(weight -> countsById.getOrDefault(weight.id(), initialCount))
                .max()
                .orElse(initialCount);
    }

    /** DJL counts for each weight and goes by the greatest count, which would lag behind if weights took turns. */
    void setStepCount(List<Weight> weights, int count) {
        weights.forEach(weight -> countsById.put(weight.id(), count));
        Fields.write(
                Fields.named(Optimizer.class, "numUpdate"),
                optimizer,
                countsById.values().stream().reduce(0, Math::max));
    }

    /** The gradient of a 16-bit weight is of 32 bits. */
    void update(Weight weight, NDArray gradient) {
        if (weight.needsMaster()) {
            withMaster(weight, MasterWeights::follow);
            optimizer.update(weight.id(), updated(weight), gradient);
            withMaster(weight, MasterWeights::round);
        } else {
            optimizer.update(weight.id(), weight.array(), gradient);
        }
    }

    private void withMaster(Weight weight, BiConsumer<Tensor, Tensor> action) {
        try (HostViews views = newViews.get()) {
            action.accept(views.view(weight.name(), updated(weight)), views.view(weight.name(), weight.array()));
            views.writeBack();
        }
    }

    /** Returns the array that the optimizer updates. */
    private NDArray updated(Weight weight) {
        return weight.needsMaster()
                ? mastersById.computeIfAbsent(
                        weight.id(), first -> manager.zeros(weight.array().getShape()))
                : weight.array();
    }

    /**
     * Shows {@code master/NAME} and the optimizer's arrays, such as {@code optimizer/means/NAME}. Any that it has yet
     * to make is made as it would, zero, so that the state has the same names whatever has been frozen.
     */
    void show(List<Weight> weights, HostViews views) {
        weights.stream()
                .filter(Weight::needsMaster)
                .forEach(weight -> views.add("master/" + weight.name(), updated(weight)));
        slots().forEach((slotName, slot) -> weights.forEach(weight -> views.add(
                "optimizer/" + slotName + "/" + weight.name(),
                slot.computeIfAbsent(weight.id(), first -> new ConcurrentHashMap<>())
                        .computeIfAbsent(weight.array().getDevice(), first -> lastingZerosLike(updated(weight))))));
    }

    private static NDArray lastingZerosLike(NDArray array) {
        NDArray zeros = array.zerosLike();
        zeros.detach();
        return zeros;
    }

    @SuppressWarnings("unchecked") // The whole type is checked.
    private Map<String, Map<String, Map<Device, NDArray>>> slots() {
        Map<String, Map<String, Map<Device, NDArray>>> slots = new TreeMap<>();
        for (Field field : Fields.of(optimizer)) {
            if (field.getGenericType().getTypeName().equals(SLOT_TYPE)) {
                slots.put(field.getName(), (Map<String, Map<Device, NDArray>>)
                        requireNonNull(Fields.read(field, optimizer)));
            }
        }
        return slots;
    }
}
