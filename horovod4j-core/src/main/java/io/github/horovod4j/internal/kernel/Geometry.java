package io.github.horovod4j.internal.kernel;

/**
 * How two tensors a and b lie to each other, and so their weights in an adaptive sum: parallel ones are averaged, and
 * orthogonal ones added.
 */
public final class Geometry {
    /** A squared norm below this is taken for zero, as dividing by it could overflow. */
    private static final double NEGLIGIBLE = Math.sqrt(Double.MIN_NORMAL);

    private double firstSquared;
    private double product;
    private double secondSquared;

    void add(double aa, double ab, double bb) {
        firstSquared += aa;
        product += ab;
        secondSquared += bb;
    }

    double firstWeight() {
        return weight(firstSquared);
    }

    double secondWeight() {
        return weight(secondSquared);
    }

    private double weight(double squaredNorm) {
        return squaredNorm < NEGLIGIBLE ? 1 : 1 - product / (2 * squaredNorm);
    }
}
