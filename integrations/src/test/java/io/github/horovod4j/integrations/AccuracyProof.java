package io.github.horovod4j.integrations;

import java.util.List;

/** Trains a framework's examples in full, for scripts/integration. Exits with 1 if they miss a target. */
public final class AccuracyProof {
    private static final int EPOCHS = 5;
    private static final double LEAST_ACCURACY = 0.86;

    public static void main(String[] args) throws Exception {
        Comparison early = Comparison.run(args[0], Comparison.FEW_IMAGES, 1, List.of());
        report("21 steps", early);
        Comparison late = Comparison.run(args[0], Integer.MAX_VALUE, EPOCHS, List.of());
        report(EPOCHS + " epochs", late);
        boolean met = early.relativeDistance() < Comparison.ROUNDING
                && late.ranksHaveTheSameBits()
                && late.rank0().accuracy() >= LEAST_ACCURACY;
        System.exit(met ? 0 : 1);
    }

    private static void report(String time, Comparison result) {
        System.out.printf(
                "after %s: accuracy %.4f on two ranks, whose weights are %s, and %.4f in one process, %.1e away%n",
                time,
                result.rank0().accuracy(),
                result.ranksHaveTheSameBits() ? "equal" : "NOT EQUAL",
                result.single().accuracy(),
                result.relativeDistance());
    }
}
