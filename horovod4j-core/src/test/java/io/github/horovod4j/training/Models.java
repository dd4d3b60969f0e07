package io.github.horovod4j.training;

import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;

/** Small named tensors for tests. */
final class Models {
    private Models() {}

    static Tensor floats(float... values) {
        return Tensor.wrap(values);
    }

    /** Makes parameters of one element each, in the order given. */
    static Map<String, Tensor> zeros(String... names) {
        Map<String, Tensor> model = new LinkedHashMap<>();
        for (String name : names) {
            model.put(name, floats(0));
        }
        return model;
    }

    static Tensor gaussian(long seed, long... shape) {
        Tensor tensor = Tensor.allocate(DataType.FLOAT32, shape);
        Random random = new Random(seed * 0x9e37_79b9L);
        for (long i = 0; i < tensor.elementCount(); i++) {
            tensor.setDouble(i, random.nextGaussian());
        }
        return tensor;
    }
}
