package io.github.horovod4j.training;

import io.github.horovod4j.internal.kernel.RealTile;
import io.github.horovod4j.internal.kernel.TensorIterator;
import java.util.List;

/** AdaGrad (Duchi, Hazan and Singer, 2011): divides a gradient by the root of the sum of its squares. Immutable. */
public final class AdaGrad extends UpdateRule {
    private static final List<String> NAMES = List.of("learningRate", "epsilon");
    private static final List<String> SLOTS = List.of("sumOfSquares");

    private final double epsilon;

    private AdaGrad(double learningRate, double epsilon) {
        super(NAMES, learningRate, epsilon);
        this.epsilon = Require.positive("epsilon", epsilon);
    }

    /** Returns the rule with an epsilon of 1e-10. */
    public static AdaGrad of(double learningRate) {
        return new AdaGrad(learningRate, 1e-10);
    }

    @Override
    public AdaGrad withLearningRate(double rate) {
        return new AdaGrad(rate, epsilon);
    }

    /** Adds this to the root. */
    public AdaGrad withEpsilon(double value) {
        return new AdaGrad(learningRate(), value);
    }

    /** Returns the epsilon. */
    public double epsilon() {
        return epsilon;
    }

    /** Returns {@code sumOfSquares}. */
    @Override
    public List<String> slotNames() {
        return SLOTS;
    }

    @Override
    void update(TensorIterator tiles, long step) {
        while (tiles.next()) {
            RealTile squares = tiles.load(GRADIENT);
            squares.square();
            RealTile sum = tiles.load(FIRST_SLOT);
            sum.add(1, squares);
            tiles.store(FIRST_SLOT);
            tiles.load(WEIGHTS).addOverRoot(-learningRate(), tiles.load(GRADIENT), sum, epsilon);
            tiles.store(WEIGHTS);
        }
    }

    @Override
    AdaGrad withHyperparameters(double[] values) {
        return new AdaGrad(values[0], values[1]);
    }

    @Override
    public String toString() {
        return "AdaGrad[learningRate=" + learningRate() + ", epsilon=" + epsilon + "]";
    }
}
