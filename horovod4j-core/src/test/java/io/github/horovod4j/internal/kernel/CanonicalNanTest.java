package io.github.horovod4j.internal.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.internal.memory.BufferMemory;
import io.github.horovod4j.tensor.DataType;
import java.util.Arrays;
import java.util.stream.IntStream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Every NaN gets the same bits, wherever it stands, and nothing else changes. */
class CanonicalNanTest {
    @ParameterizedTest
    @CsvSource({"100, 0", "100, 99", "1000, 0", "1000, 370", "1000, 999"})
    void inFloats(int count, int place) {
        float[] kinds = {Float.NEGATIVE_INFINITY, -0f, Float.MAX_VALUE, Float.POSITIVE_INFINITY};
        float[] values = new float[count];
        int[] expected = new int[count];
        for (int i = 0; i < count; i++) {
            values[i] = i == place ? Float.intBitsToFloat(0xffc00123) : kinds[i % kinds.length];
            expected[i] = Float.floatToIntBits(values[i]);
        }
        canonicalize(new FloatTile(), DataType.FLOAT32, BufferMemory.of(values));
        assertThat(IntStream.range(0, count)
                        .map(i -> Float.floatToRawIntBits(values[i]))
                        .toArray())
                .isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource({"100, 0", "100, 99", "1000, 0", "1000, 370", "1000, 999"})
    void inDoubles(int count, int place) {
        double[] kinds = {Double.NEGATIVE_INFINITY, -0d, Double.MAX_VALUE, Double.POSITIVE_INFINITY};
        double[] values = new double[count];
        Arrays.setAll(values, i -> i == place ? Double.longBitsToDouble(0xfff8000000000123L) : kinds[i % kinds.length]);
        long[] expected =
                Arrays.stream(values).mapToLong(Double::doubleToLongBits).toArray();
        canonicalize(new DoubleTile(), DataType.FLOAT64, BufferMemory.of(values));
        assertThat(Arrays.stream(values).mapToLong(Double::doubleToRawLongBits).toArray())
                .isEqualTo(expected);
    }

    private static void canonicalize(Tile tile, DataType type, BufferMemory memory) {
        tile.length = (int) memory.length();
        tile.load(type, memory, 0);
        tile.canonicalize();
        tile.store(type, memory, 0);
    }
}
