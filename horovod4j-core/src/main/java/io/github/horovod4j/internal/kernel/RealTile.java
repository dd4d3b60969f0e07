package io.github.horovod4j.internal.kernel;

/** A tile of floating-point values, which can do the sums that Adasum needs. */
abstract class RealTile extends Tile {
    /** Adds {@code this . this}, {@code this . right} and {@code right . right}, in double precision. */
    abstract void measure(RealTile right, int count, Geometry geometry);

    /** Sets each element to {@code ownWeight * this + rightWeight * right}. */
    abstract void blend(double ownWeight, RealTile right, double rightWeight, int count);
}
