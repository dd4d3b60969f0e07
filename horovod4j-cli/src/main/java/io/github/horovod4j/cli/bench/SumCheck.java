package io.github.horovod4j.cli.bench;

import io.github.horovod4j.tensor.Tensor;
import java.util.stream.IntStream;

/** Values that differ by rank and by place, and are small enough that their float sums are exact in any order. */
final class SumCheck {
    /** A prime, so that a block that lands in the wrong place does not look right. */
    private static final int PLACE_PERIOD = 127;

    private static final int RANK_PERIOD = 64;

    private SumCheck() {}

    static void fill(Tensor tensor, int rank) {
        for (long i = 0, count = tensor.elementCount(); i < count; i++) {
            tensor.setDouble(i, (double) (placePart(i) + rank % RANK_PERIOD));
        }
    }

    /** Counts the elements that are not the sum of what {@link #fill} gave to {@code size} ranks, and zeroes all. */
    static long countWrongAndClear(Tensor tensor, int size) {
        long rankParts =
                IntStream.range(0, size).map(rank -> rank % RANK_PERIOD).sum();
        long wrong = 0;
        for (long i = 0, count = tensor.elementCount(); i < count; i++) {
            if (tensor.getDouble(i) != (double) (size * placePart(i) + rankParts)) {
                wrong++;
            }
            tensor.setDouble(i, 0);
        }
        return wrong;
    }

    private static long placePart(long index) {
        return 1 + index % PLACE_PERIOD;
    }
}
