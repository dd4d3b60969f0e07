package io.github.horovod4j.examples.neural;

/**
 * Multiplies a vector by a matrix, which is where training spends its time.
 *
 * <p>Java 17's JIT vectorises neither a dot product of floats nor a loop that reads and writes at different offsets. So
 * each row is an array of its own, and the product is a weighted sum of whole rows.
 */
final class RowCombiner {
    private static final int ALL_BUT_SIGN_BIT = 0x7fff_ffff;

    private final int[] nonZero;

    RowCombiner(int maxRows) {
        nonZero = new int[maxRows];
    }

    /** Adds {@code factors[i] * rows[i]} to {@code sum}, for each {@code i} below {@code rowCount}. */
    void addWeighted(float[] factors, float[][] rows, int rowCount, float[] sum) {
        int count = findNonZero(factors, rowCount);
        int next = 0;
        // Four rows a pass load and store the sum a quarter as often.
        for (; next + 4 <= count; next += 4) {
            addFour(factors, rows, next, sum);
        }
        for (; next < count; next++) {
            addOne(factors[nonZero[next]], rows[nonZero[next]], sum);
        }
    }

    /** About half of all pixels and activations are zero, in no pattern that a branch could predict. */
    private int findNonZero(float[] factors, int rowCount) {
        int count = 0;
        for (int i = 0; i < rowCount; i++) {
            nonZero[count] = i;
            count += Integer.signum(Float.floatToRawIntBits(factors[i]) & ALL_BUT_SIGN_BIT);
        }
        return count;
    }

    private void addFour(float[] factors, float[][] rows, int first, float[] sum) {
        float a = factors[nonZero[first]];
        float b = factors[nonZero[first + 1]];
        float c = factors[nonZero[first + 2]];
        float d = factors[nonZero[first + 3]];
        float[] rowA = rows[nonZero[first]];
        float[] rowB = rows[nonZero[first + 1]];
        float[] rowC = rows[nonZero[first + 2]];
        float[] rowD = rows[nonZero[first + 3]];
        for (int i = 0; i < sum.length; i++) {
            sum[i] += a * rowA[i] + b * rowB[i] + c * rowC[i] + d * rowD[i];
        }
    }

    private static void addOne(float factor, float[] row, float[] sum) {
        for (int i = 0; i < sum.length; i++) {
            sum[i] += factor * row[i];
        }
    }
}
