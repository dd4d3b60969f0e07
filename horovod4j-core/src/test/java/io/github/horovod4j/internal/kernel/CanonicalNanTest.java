package io.github.horovod4j.internal.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.tensor.DataType;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Every NaN gets the same bits, wherever it stands, and nothing else changes. */
class CanonicalNanTest {
    private static final int COUNT = 100;

    @ParameterizedTest
    @ValueSource(ints = {0, 37, COUNT - 1})
    void inFloats(int place) {
        float[] kinds = {Float.NEGATIVE_INFINITY, -0f, Float.MAX_VALUE, Float.POSITIVE_INFINITY};
        float[] values = new float[COUNT];
        int[] expected = new int[COUNT];
        for (int i = 0; i < COUNT; i++) {
            values[i] = i == place ? Float.intBitsToFloat(0xffc00123) : kinds[i % kinds.length];
            expected[i] = Float.floatToIntBits(values[i]);
        }
        canonicalize(new FloatTile(), DataType.FLOAT32, BufferMemory.of(values));
        assertThat(IntStream.range(0, COUNT)
                        .map(i -> Float.floatToRawIntBits(values[i]))
                        .toArray())
                .isEqualTo(expected);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 37, COUNT - 1})
    void inDoubles(int place) {
        double[] kinds = {Double.NEGATIVE_INFINITY, -0d, Double.MAX_VALUE, Double.POSITIVE_INFINITY};
        double[] values = new double[COUNT];
        Arrays.setAll(values, i -> i == place ? Double.longBitsToDouble(0xfff8000000000123L) : kinds[i % kinds.length]);
        long[] expected =
                Arrays.stream(values).mapToLong(Double::doubleToLongBits).toArray();
        canonicalize(new DoubleTile(), DataType.FLOAT64, BufferMemory.of(values));
        assertThat(Arrays.stream(values).mapToLong(Double::doubleToRawLongBits).toArray())
                .isEqualTo(expected);
    }

    private static void canonicalize(Tile tile, DataType type, BufferMemory memory) {
        tile.load(type, memory, 0, COUNT);
        tile.canonicalize(COUNT);
        tile.store(type, memory, 0, COUNT);
    }
}
