package io.github.horovod4j.examples.grid;

import java.util.function.DoubleBinaryOperator;

/**
 * One rank's rows of a grid on the unit square.
 *
 * <p>A <i>field</i> is an array of rows, with a value for each of the strip's points and a frame around them. So own
 * rows and columns count from 1, and the stencil needs no special case: the frame is the zero boundary, or a copy of a
 * neighbour's row.
 *
 * @param pointsPerSide the inner points along each side of the whole square
 * @param rowsBefore how many rows the lower ranks hold
 * @param rowCount how many rows this rank holds
 */
public record Strip(int pointsPerSide, int rowsBefore, int rowCount) {
    /** Deals the rows out evenly. If there are too few, the last ranks get none, so neighbours are still adjacent. */
    public static Strip of(int rank, int rankCount, int pointsPerSide) {
        int share = pointsPerSide / rankCount;
        int spare = pointsPerSide % rankCount;
        return new Strip(pointsPerSide, rank * share + Math.min(rank, spare), share + (rank < spare ? 1 : 0));
    }

    boolean bordersLowerRank() {
        return rowCount > 0 && rowsBefore > 0;
    }

    boolean bordersHigherRank() {
        return rowsBefore + rowCount < pointsPerSide;
    }

    double spacing() {
        return 1.0 / (pointsPerSide + 1);
    }

    double[][] zeroField() {
        return new double[rowCount + 2][pointsPerSide + 2];
    }

    double[][] fieldOf(DoubleBinaryOperator function) {
        double[][] field = zeroField();
        for (int row = 1; row <= rowCount; row++) {
            for (int column = 1; column <= pointsPerSide; column++) {
                field[row][column] = function.applyAsDouble(column * spacing(), (rowsBefore + row) * spacing());
            }
        }
        return field;
    }
}
