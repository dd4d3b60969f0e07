package io.github.horovod4j.internal.training;

import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.internal.memory.Storage;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A parameter without its memory, which a framework may move. */
public record ParameterSpec(String name, DataType type, Shape shape) {
    /** Describes parameters, in their map's order. */
    public static List<ParameterSpec> of(Map<String, Tensor> parameters) {
        List<ParameterSpec> specs = new ArrayList<>();
        parameters.forEach((name, tensor) -> {
            if (name == null || tensor == null) {
                throw new IllegalArgumentException("The parameter \"" + name + "\" has a null name or tensor.");
            }
            specs.add(new ParameterSpec(
                    name, tensor.dataType(), Storage.of(tensor).shape()));
        });
        return specs;
    }

    /** The gradient of a 16-bit parameter may also be {@code FLOAT32}. */
    boolean fits(Tensor gradient) {
        boolean isWidened = MasterWeights.areNeededFor(type) && gradient.dataType() == DataType.FLOAT32;
        return (gradient.dataType() == type || isWidened)
                && Storage.of(gradient).shape().equals(shape);
    }

    float[] newFloats() {
        if (shape.elementCount() > Integer.MAX_VALUE / 2) {
            throw new IllegalArgumentException("\"" + name + "\" is " + form()
                    + ", and error feedback takes fewer than 2^30 elements. Give it as several slices.");
        }
        return new float[(int) shape.elementCount()];
    }

    /** Returns the type and shape, as a tensor prints them. */
    public String form() {
        return type + shape.toString();
    }
}
