package io.github.horovod4j.examples.neural;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RowCombinerTest {
    @Test
    void addsTheWeightedRowsBelowTheCount() {
        float[] factors = {1, 0, -2, 3, -0f, 4, 5, 100};
        float[][] rows = {{1, 0}, {9, 9}, {0, 1}, {10, 0}, {9, 9}, {0, 10}, {100, 100}, {9, 9}};
        float[] sum = {1000, 2000};

        new RowCombiner(8).addWeighted(factors, rows, 7, sum);

        assertThat(sum).containsExactly(1531, 2538);
    }

    @ParameterizedTest
    @ValueSource(ints = {0x7fc0_0000, 0xffc0_0000})
    void passesOnANanOfEitherSignSoThatDivergenceShows(int nanBits) {
        float[] sum = {0};

        new RowCombiner(2)
                .addWeighted(new float[] {Float.intBitsToFloat(nanBits), 1}, new float[][] {{1}, {1}}, 2, sum);

        assertThat(sum[0]).isNaN();
    }
}
