package io.github.horovod4j.internal.memory;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.function.Function;
import org.junit.jupiter.api.Test;

class HalfFloatsTest {
    @Test
    void knowsTheLandmarksOfFloat16() {
        assertThat(HalfFloats.fromFloat16((short) 0x3c00)).isEqualTo(1f);
        assertThat(HalfFloats.fromFloat16((short) 0x7bff)).isEqualTo(65_504f);
        assertThat(HalfFloats.fromFloat16((short) 0x8001)).isEqualTo(-0x1p-24f);
        assertThat(HalfFloats.fromFloat16(HalfFloats.toFloat16(65_520f))).isEqualTo(Float.POSITIVE_INFINITY);
        assertThat(HalfFloats.fromFloat16(HalfFloats.toFloat16(Float.NEGATIVE_INFINITY)))
                .isEqualTo(Float.NEGATIVE_INFINITY);
        assertThat(HalfFloats.fromFloat16(HalfFloats.toFloat16(Float.NaN))).isNaN();
        assertThat(HalfFloats.fromBfloat16(HalfFloats.toBfloat16(Float.intBitsToFloat(0x7fff_ffff))))
                .isNaN();
    }

    @Test
    void everyFloat16RoundsToNearestEven() {
        assertRoundsToNearestEven(0x7bff, bits -> HalfFloats.fromFloat16(bits), value -> HalfFloats.toFloat16(value));
    }

    @Test
    void everyBfloat16RoundsToNearestEven() {
        assertRoundsToNearestEven(0x7f7f, bits -> HalfFloats.fromBfloat16(bits), value -> HalfFloats.toBfloat16(value));
    }

    private static void assertRoundsToNearestEven(
            int largest, Function<Short, Float> widen, Function<Float, Short> narrow) {
        for (int magnitude = 0; magnitude < largest; magnitude++) {
            for (short bits : new short[] {(short) magnitude, (short) (magnitude | 0x8000)}) {
                short next = (short) (bits + 1);
                float value = widen.apply(bits);
                float middle = (float) (((double) value + widen.apply(next)) / 2);
                assertThat(new short[] {
                            narrow.apply(value),
                            narrow.apply(Math.nextAfter(middle, value)),
                            narrow.apply(middle),
                            narrow.apply(Math.nextAfter(middle, widen.apply(next)))
                        })
                        .isEqualTo(new short[] {bits, bits, bits % 2 == 0 ? bits : next, next});
            }
        }
    }
}
