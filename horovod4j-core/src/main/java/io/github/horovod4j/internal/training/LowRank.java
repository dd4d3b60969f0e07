package io.github.horovod4j.internal.training;

import io.github.horovod4j.internal.kernel.Vectors;
import io.github.horovod4j.tensor.Tensor;
import java.util.Arrays;
import java.util.Map;
import java.util.Random;
import org.jspecify.annotations.Nullable;

/**
 * PowerSGD (Vogels, Karimireddy and Jaggi, 2019). A gradient matrix M travels as two thin factors, found by a round of
 * power iteration from the last step's: P = M Q is reduced and made orthonormal, then Q = M' P is reduced, and the
 * result is P Q'. What that leaves out of this rank's M is kept for later steps.
 */
public final class LowRank implements Compressor {
    /** A vector that keeps less of its length than this, once made orthogonal to the others, is rounding error. */
    private static final double MIN_INDEPENDENT_LENGTH = 1e-5;

    private final int rank;
    private final int rows;
    private final int columns;
    private final float[] residual;
    private final Tensor residualTensor;

    // Each factor holds its vectors one after another.
    private final float[] left;
    private final float[] right;
    private boolean leftIsTravelling;

    private LowRank(ParameterSpec parameter, int rank) {
        this.rank = rank;
        residual = parameter.newFloats();
        residualTensor = Tensor.wrap(residual, parameter.shape().toArray());
        rows = (int) parameter.shape().rows();
        columns = (int) parameter.shape().elementsPerRow();
        left = new float[rank * rows];
        right = new float[rank * columns];
    }

    /** Leaves whole a tensor whose factors would not halve it, such as a bias. */
    public static Compressor of(ParameterSpec parameter, int rank) {
        double factorElements =
                (double) rank * (parameter.shape().rows() + parameter.shape().elementsPerRow());
        return 2 * factorElements < parameter.shape().elementCount() ? new LowRank(parameter, rank) : NONE;
    }

    @Override
    public Tensor encode(Tensor gradient) {
        Vectors.add(residualTensor, 1, gradient);
        for (int vector = 0; vector < rank; vector++) {
            normaliseOrRedraw(vector);
        }
        for (int row = 0; row < rows; row++) {
            for (int vector = 0; vector < rank; vector++) {
                left[vector * rows + row] = (float) dot(residual, row * columns, right, vector * columns, columns);
            }
        }
        leftIsTravelling = true;
        return Tensor.wrap(left);
    }

    /** Power iteration cannot leave a vector of zeros, which is what the first step and an absent gradient give. */
    private void normaliseOrRedraw(int vector) {
        int start = vector * columns;
        double length = Math.sqrt(dot(right, start, right, start, columns));
        if (length > 0 && Double.isFinite(length)) {
            scale(right, start, columns, 1 / length);
        } else {
            Random sameOnEveryRank = new Random(vector);
            for (int column = 0; column < columns; column++) {
                right[start + column] = (float) sameOnEveryRank.nextGaussian();
            }
        }
    }

    @Override
    public @Nullable Tensor decode(Tensor combined, Tensor gradient, int ranksToAverage) {
        if (leftIsTravelling) {
            leftIsTravelling = false;
            orthonormaliseLeft();
            project();
            return Tensor.wrap(right);
        }
        Tensor matrix = gradient.reshape(rows, columns);
        float[] line = new float[columns];
        Tensor lineTensor = Tensor.wrap(line);
        for (int row = 0; row < rows; row++) {
            Arrays.fill(line, 0);
            addProduct(line, 0, 1, row);
            Vectors.set(matrix.slice(row, row + 1L), 1, lineTensor);
        }
        return null;
    }

    private void orthonormaliseLeft() {
        for (int start = 0; start < left.length; start += rows) {
            double before = Math.sqrt(dot(left, start, left, start, rows));
            // Twice, since one pass of Gram-Schmidt leaves nearly parallel vectors far from orthogonal.
            for (int pass = 0; pass < 2; pass++) {
                for (int other = 0; other < start; other += rows) {
                    add(left, start, (float) -dot(left, start, left, other, rows), left, other, rows);
                }
            }
            double after = Math.sqrt(dot(left, start, left, start, rows));
            scale(left, start, rows, after > MIN_INDEPENDENT_LENGTH * before ? 1 / after : 0);
        }
    }

    /** Moves the part of the residual that lies along the left factor into the right one. */
    private void project() {
        Arrays.fill(right, 0);
        for (int row = 0; row < rows; row++) {
            for (int vector = 0; vector < rank; vector++) {
                add(right, vector * columns, left[vector * rows + row], residual, row * columns, columns);
            }
        }
        if (!Double.isFinite(dot(right, 0, right, 0, right.length))) {
            // The caller sees this overflow and may skip the step. It must not spoil the next ones.
            Arrays.fill(residual, 0);
            return;
        }
        for (int row = 0; row < rows; row++) {
            addProduct(residual, row * columns, -1, row);
        }
    }

    /** Adds one row of the factors' product. */
    private void addProduct(float[] target, int start, float sign, int row) {
        for (int vector = 0; vector < rank; vector++) {
            add(target, start, sign * left[vector * rows + row], right, vector * columns, columns);
        }
    }

    private static double dot(float[] a, int aStart, float[] b, int bStart, int length) {
        double sum = 0;
        for (int i = 0; i < length; i++) {
            sum += (double) a[aStart + i] * b[bStart + i];
        }
        return sum;
    }

    private static void add(float[] target, int start, float factor, float[] source, int sourceStart, int length) {
        for (int i = 0; i < length; i++) {
            target[start + i] += factor * source[sourceStart + i];
        }
    }

    private static void scale(float[] target, int start, int length, double factor) {
        for (int i = start; i < start + length; i++) {
            target[i] = (float) (factor * target[i]);
        }
    }

    @Override
    public Map<String, Tensor> sharedState() {
        return Map.of("factor", Tensor.wrap(right, rank, columns));
    }

    @Override
    public Map<String, Tensor> localState() {
        return Map.of("residual", residualTensor);
    }
}
