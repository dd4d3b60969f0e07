package io.github.horovod4j.training;

import io.github.horovod4j.internal.kernel.RealTile;
import io.github.horovod4j.internal.kernel.TensorIterator;
import java.util.List;

/**
 * Stochastic gradient descent: {@code velocity = momentum * velocity + gradient}, then {@code weights -= rate *
 * velocity}. The velocity does not hold the rate, so a change of rate needs no correction. Immutable.
 */
public final class Sgd extends UpdateRule {
    private static final List<String> NAMES = List.of("learningRate", "momentum", "nesterov", "weightDecay");
    private static final List<String> SLOTS = List.of("velocity");

    private final double momentum;
    private final boolean nesterov;
    private final double weightDecay;

    private Sgd(double learningRate, double momentum, boolean nesterov, double weightDecay) {
        super(NAMES, learningRate, momentum, nesterov ? 1 : 0, weightDecay);
        this.momentum = Require.belowOne("momentum", momentum);
        this.nesterov = nesterov;
        this.weightDecay = Require.notNegative("weight decay", weightDecay);
    }

    /** Returns the rule with no momentum and no weight decay. */
    public static Sgd of(double learningRate) {
        return new Sgd(learningRate, 0, false, 0);
    }

    @Override
    public Sgd withLearningRate(double rate) {
        return new Sgd(rate, momentum, nesterov, weightDecay);
    }

    /** Keeps this share of the velocity at each step. */
    public Sgd withMomentum(double share) {
        return new Sgd(learningRate(), share, nesterov, weightDecay);
    }

    /** Steps along {@code gradient + momentum * velocity}, if true. */
    public Sgd withNesterov(boolean lookAhead) {
        return new Sgd(learningRate(), momentum, lookAhead, weightDecay);
    }

    /** Adds {@code decay * weights} to the gradient. */
    public Sgd withWeightDecay(double decay) {
        return new Sgd(learningRate(), momentum, nesterov, decay);
    }

    /** Returns the momentum. */
    public double momentum() {
        return momentum;
    }

    /** Tells whether the momentum is Nesterov's. */
    public boolean isNesterov() {
        return nesterov;
    }

    /** Returns the weight decay. */
    public double weightDecay() {
        return weightDecay;
    }

    /** Returns {@code velocity}, or nothing if there is no momentum. */
    @Override
    public List<String> slotNames() {
        return momentum == 0 ? List.of() : SLOTS;
    }

    @Override
    void update(TensorIterator tiles, long step) {
        while (tiles.next()) {
            RealTile weights = tiles.load(WEIGHTS);
            RealTile direction = tiles.load(GRADIENT);
            if (weightDecay != 0) {
                direction.add(weightDecay, weights);
            }
            if (momentum != 0) {
                RealTile velocity = tiles.load(FIRST_SLOT);
                velocity.decayAndAdd(momentum, 1, direction);
                tiles.store(FIRST_SLOT);
                if (nesterov) {
                    direction.add(momentum, velocity);
                } else {
                    direction = velocity;
                }
            }
            weights.add(-learningRate(), direction);
            tiles.store(WEIGHTS);
        }
    }

    @Override
    Sgd withHyperparameters(double[] values) {
        return new Sgd(values[0], values[1], values[2] != 0, values[3]);
    }

    @Override
    public String toString() {
        return "Sgd[learningRate=" + learningRate() + ", momentum=" + momentum + ", nesterov=" + nesterov
                + ", weightDecay=" + weightDecay + "]";
    }
}
