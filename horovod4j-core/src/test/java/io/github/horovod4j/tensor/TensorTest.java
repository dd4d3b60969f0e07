package io.github.horovod4j.tensor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Views, conversions and limits of tensors. */
class TensorTest {
    @Test
    void viewsShareTheArray() {
        float[] data = {0, 1, 2, 3, 4, 5};
        Tensor rows = Tensor.wrap(data, 3, 2).slice(1, 3);
        rows.reshape(4).setDouble(0, 20);

        assertThat(rows.shape()).containsExactly(2, 2);
        assertThat(rows.toFloatArray()).containsExactly(20, 3, 4, 5);
        assertThat(data[2]).isEqualTo(20);
        assertThat(rows).hasToString("FLOAT32[2, 2]");
    }

    @ParameterizedTest
    @EnumSource
    void allocatesZerosAndHoldsWhatIsSet(DataType type) {
        Tensor tensor = Tensor.allocate(type, 2, 3);
        tensor.setLong(1, 1);
        tensor.setDouble(4, 1);

        assertThat(tensor.toLongArray()).containsExactly(0, 1, 0, 0, 1, 0);
        assertThat(Tensor.allocate(type).elementCount()).isOne();
        assertThat(Tensor.allocate(type, 0, 3).toDoubleArray()).isEmpty();
    }

    @Test
    void readsABufferBetweenPositionAndLimitInItsOwnOrder() {
        for (ByteOrder order : List.of(ByteOrder.BIG_ENDIAN, ByteOrder.LITTLE_ENDIAN)) {
            ByteBuffer bytes =
                    ByteBuffer.allocateDirect(16).order(order).putInt(1, 7).putInt(5, -9);
            Tensor tensor = Tensor.wrap(bytes.position(1).limit(9), DataType.INT32, 2);
            bytes.clear();

            assertThat(tensor.toIntArray()).containsExactly(7, -9);
        }
    }

    @Test
    void keepsIntegersExactAndUnsignedBytesUnsigned() {
        assertThat(Tensor.wrap(new long[] {Long.MAX_VALUE - 1}).getLong(0)).isEqualTo(Long.MAX_VALUE - 1);
        assertThat(Tensor.wrap(new byte[] {-1}).reinterpret(DataType.UINT8).getDouble(0))
                .isEqualTo(255);
    }

    @Test
    void roundsADoubleToSixteenBitsOnce() {
        Tensor half = Tensor.allocate(DataType.FLOAT16);
        half.setDouble(0, 1 + 0x1p-11 + 0x1p-40);

        assertThat(half.getDouble(0)).isEqualTo(1 + 0x1p-10);
    }

    @Test
    void passesTwoGibibytes() {
        long length = (1L << 31) + 5;
        Tensor huge = Tensor.allocate(DataType.INT8, length);
        Tensor acrossSegments = huge.slice(length - 7, length - 3).copyFrom(Tensor.wrap(new byte[] {1, 2, 3, 4}));

        assertThat(huge.getLong(1L << 31)).isEqualTo(3);
        assertThat(acrossSegments.toIntArray()).containsExactly(1, 2, 3, 4);
        assertThatThrownBy(huge::toIntArray).hasMessageContaining("too large for an array");
    }

    @Test
    void explainsBadShapes() {
        assertThatThrownBy(() -> Tensor.wrap(new int[5], 2, 3))
                .hasMessage("The shape [2, 3] holds 6 elements, but the data has 5.");
        assertThatThrownBy(() -> Tensor.wrap(new int[6], -2, -3)).hasMessageContaining("negative");
        assertThatThrownBy(() -> Tensor.allocate(DataType.INT8, 1L << 32, 1L << 32))
                .hasMessageContaining("too many");
        assertThatThrownBy(() -> Tensor.allocate(DataType.INT8, new long[33])).hasMessageContaining("at most 32");
        assertThatThrownBy(() -> Tensor.wrap(ByteBuffer.allocate(9), DataType.INT32, 2))
                .hasMessageContaining("takes 8 bytes, but the buffer has 9");
        assertThatThrownBy(() -> Tensor.wrap(new int[4]).slice(3, 5)).isInstanceOf(IndexOutOfBoundsException.class);
        assertThatThrownBy(() -> Tensor.wrap(new int[4]).slice(0, 2).getLong(2))
                .isInstanceOf(IndexOutOfBoundsException.class);
    }

    @Test
    void anInterruptedThreadCanAllocateWhatHasToBeMapped() {
        long length = (1L << 30) + 1;
        Thread.currentThread().interrupt();
        try {
            assertThat(Tensor.allocate(DataType.INT8, length).getLong(length - 1))
                    .isZero();
        } finally {
            assertThat(Thread.interrupted()).isTrue();
        }
    }

    @Test
    void refusesWhatWouldTakeMoreMappingsThanThereAre() {
        assertThatThrownBy(() -> Tensor.allocate(DataType.INT8, 1L << 58))
                .isInstanceOf(UncheckedIOException.class)
                .hasMessageContaining("vm.max_map_count");
    }
}
