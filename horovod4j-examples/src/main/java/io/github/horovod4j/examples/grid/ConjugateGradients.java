package io.github.horovod4j.examples.grid;

import static io.github.horovod4j.tensor.ReduceOp.MAX;
import static io.github.horovod4j.tensor.ReduceOp.SUM;

import io.github.horovod4j.Communicator;
import io.github.horovod4j.tensor.Tensor;
import java.util.function.DoubleBinaryOperator;

/**
 * Finds the function that is zero on the edge of the unit square and whose Laplacian is minus a source. It is the
 * serial algorithm but for two places: the stencil starts with a halo exchange, and a dot product ends in an allreduce.
 */
public final class ConjugateGradients {
    private static final double RELATIVE_RESIDUAL = 1e-10;

    private final Communicator ranks;
    private final Strip strip;
    private final double[][] solution;
    private final double[][] residual;
    private final double[][] direction;
    private final double[][] stencilOfDirection;
    private final Halo halo;
    private final Tensor dotProduct = Tensor.wrap(new double[1]);

    /** Starts from a solution of zero. */
    public ConjugateGradients(Communicator ranks, Strip strip, DoubleBinaryOperator source) {
        this.ranks = ranks;
        this.strip = strip;
        solution = strip.zeroField();
        residual = strip.fieldOf(source);
        direction = strip.fieldOf(source);
        stencilOfDirection = strip.zeroField();
        halo = new Halo(ranks, strip, direction);
    }

    /** Returns the number of iterations. An allreduce gives every rank the same bits, so all stop at the same one. */
    public int solve() {
        double squaredResidual = dot(residual, residual);
        double goal = squaredResidual * RELATIVE_RESIDUAL * RELATIVE_RESIDUAL;
        int iterations = 0;
        while (squaredResidual > goal) {
            applyStencil();
            double step = squaredResidual / dot(direction, stencilOfDirection);
            scaleAndAdd(solution, 1, direction, step);
            scaleAndAdd(residual, 1, stencilOfDirection, -step);
            double previous = squaredResidual;
            squaredResidual = dot(residual, residual);
            scaleAndAdd(direction, squaredResidual / previous, residual, 1);
            iterations++;
        }
        return iterations;
    }

    /** Returns how far the solution is from {@code exact}, at the worst point of any rank. */
    public double largestError(DoubleBinaryOperator exact) {
        double[][] expected = strip.fieldOf(exact);
        double largest = 0;
        for (int row = 1; row <= strip.rowCount(); row++) {
            for (int column = 1; column <= strip.pointsPerSide(); column++) {
                largest = Math.max(largest, Math.abs(solution[row][column] - expected[row][column]));
            }
        }
        return ranks.allreduce(largest, MAX);
    }

    /** Takes minus the five-point Laplacian of the direction. */
    private void applyStencil() {
        halo.exchange();
        double scale = 1 / (strip.spacing() * strip.spacing());
        for (int row = 1; row <= strip.rowCount(); row++) {
            double[] here = direction[row];
            for (int column = 1; column <= strip.pointsPerSide(); column++) {
                double around =
                        here[column - 1] + here[column + 1] + direction[row - 1][column] + direction[row + 1][column];
                stencilOfDirection[row][column] = (4 * here[column] - around) * scale;
            }
        }
    }

    private double dot(double[][] left, double[][] right) {
        double sum = 0;
        for (int row = 1; row <= strip.rowCount(); row++) {
            for (int column = 1; column <= strip.pointsPerSide(); column++) {
                sum += left[row][column] * right[row][column];
            }
        }
        dotProduct.setDouble(0, sum);
        return ranks.allreduce("dot product", dotProduct, SUM).getDouble(0);
    }

    private void scaleAndAdd(double[][] target, double targetFactor, double[][] addend, double addendFactor) {
        for (int row = 1; row <= strip.rowCount(); row++) {
            for (int column = 1; column <= strip.pointsPerSide(); column++) {
                target[row][column] = targetFactor * target[row][column] + addendFactor * addend[row][column];
            }
        }
    }
}
