package io.github.horovod4j.djl;

import static java.util.Objects.requireNonNull;

import ai.djl.engine.EngineException;
import ai.djl.nn.Parameter;
import ai.djl.nn.ParameterList;
import ai.djl.pytorch.engine.PtNDArray;
import ai.djl.pytorch.jni.JniUtils;
import io.github.horovod4j.internal.training.MasterWeights;
import io.github.horovod4j.tensor.DataType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * One tensor of a model, under the first of its names.
 *
 * @param parameters those that hold it, which are several if it is tied
 */
record Weight(String name, List<Parameter> parameters, DataType type) {
    /** Returns the tensors of a block's parameters in their order, each once. */
    static List<Weight> allOf(ParameterList named) {
        List<Parameter> parameters = named.values();
        int[] tensorIds = tensorIdsOf(named);
        Map<Integer, Weight> weights = new LinkedHashMap<>();
        for (int index = 0; index < tensorIds.length; index++) {
            String name = named.keyAt(index);
            Parameter parameter = parameters.get(index);
            weights.computeIfAbsent(
                            tensorIds[index],
                            first -> new Weight(name, new ArrayList<>(), HostViews.typeOf(name, parameter.getArray())))
                    .parameters
                    .add(parameter);
        }
        return List.copyOf(weights.values());
    }

    /**
     * DJL gives a tensor a new handle for each of its names, and cannot compare handles. But whether a tensor requires
     * a gradient can be set through one and read through another. So each handle writes its index there, a bit at a
     * time, and all of one tensor read back the same.
     */
    private static int[] tensorIdsOf(ParameterList named) {
        int[] ids = IntStream.range(0, named.size()).toArray();
        Map<Integer, PtNDArray> floating = new LinkedHashMap<>();
        for (int index : ids) {
            PtNDArray array = (PtNDArray) named.valueAt(index).getArray();
            if (HostViews.typeOf(named.keyAt(index), array).isFloatingPoint() && canRequireGradient(array)) {
                floating.put(index, array);
            }
        }
        Map<Integer, Boolean> flags = new HashMap<>();
        floating.forEach((index, array) -> flags.put(index, JniUtils.requiresGrad(array)));
        IntStream.iterate(1, bit -> bit < ids.length, bit -> bit << 1).forEach(bit -> {
            floating.forEach((index, array) -> JniUtils.attachGradient(array, (index & bit) != 0));
            floating.forEach(
                    (index, array) -> ids[index] = (ids[index] & ~bit) | (JniUtils.requiresGrad(array) ? bit : 0));
        });
        floating.forEach((index, array) -> JniUtils.attachGradient(array, requireNonNull(flags.get(index))));
        return ids;
    }

    /** The tensors of a module that was loaded for inference cannot, and so are never trained. */
    private static boolean canRequireGradient(PtNDArray array) {
        boolean required = JniUtils.requiresGrad(array);
        try {
            JniUtils.attachGradient(array, true);
        } catch (EngineException refused) {
            return false;
        }
        JniUtils.attachGradient(array, required);
        return true;
    }

    /** Returns what an optimizer knows it by. */
    String id() {
        return parameters.get(0).getId();
    }

    PtNDArray array() {
        return (PtNDArray) parameters.get(0).getArray();
    }

    boolean isRunningStatistic() {
        Parameter.Type kind = parameters.get(0).getType();
        return kind == Parameter.Type.RUNNING_MEAN || kind == Parameter.Type.RUNNING_VAR;
    }

    /** Tells whether it is trained whenever it is not frozen. */
    boolean isTrainable() {
        return type.isFloatingPoint() && !isRunningStatistic();
    }

    /** Tells whether a forward pass may change it. A block of one's own keeps such a tensor as a frozen OTHER. */
    boolean isBuffer() {
        return !isTrainable() || (parameters.get(0).getType() == Parameter.Type.OTHER && isFrozen());
    }

    /** Freezing a tied tensor under one name freezes it under all. */
    boolean isFrozen() {
        return parameters.stream().noneMatch(Parameter::requiresGradient) || !JniUtils.requiresGrad(array());
    }

    void freeze(boolean frozen) {
        parameters.forEach(parameter -> parameter.freeze(frozen));
    }

    boolean needsMaster() {
        return MasterWeights.areNeededFor(type);
    }
}
