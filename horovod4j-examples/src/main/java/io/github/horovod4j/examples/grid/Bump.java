package io.github.horovod4j.examples.grid;

/**
 * A lopsided bump that is zero on the edge of the unit square. The textbook's product of sines would be too easy: it is
 * an eigenvector of the stencil, which conjugate gradients find in one step.
 */
public final class Bump {
    private static final double X_SKEW = 1;
    private static final double Y_SKEW = 2;

    private Bump() {}

    public static double height(double x, double y) {
        return arch(x, X_SKEW) * arch(y, Y_SKEW);
    }

    /** Returns minus the Laplacian of {@link #height}. */
    public static double source(double x, double y) {
        return -(secondDerivative(x, X_SKEW) * arch(y, Y_SKEW) + arch(x, X_SKEW) * secondDerivative(y, Y_SKEW));
    }

    private static double arch(double t, double skew) {
        return t * (1 - t) * Math.exp(skew * t);
    }

    private static double secondDerivative(double t, double skew) {
        return (-2 + 2 * skew * (1 - 2 * t) + skew * skew * t * (1 - t)) * Math.exp(skew * t);
    }
}
