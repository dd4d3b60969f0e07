package io.github.horovod4j.training;

/** Checks of numbers that users give. Each returns its number, and refuses NaN. */
final class Require {
    private Require() {}

    static int atLeast(int least, String what, int value) {
        if (value < least) {
            throw new IllegalArgumentException(
                    "The " + what + " is " + value + ", and must be at least " + least + ".");
        }
        return value;
    }

    static double positive(String what, double value) {
        return check(value > 0 && Double.isFinite(value), what, value, "finite and above 0");
    }

    static double notNegative(String what, double value) {
        return check(value >= 0 && Double.isFinite(value), what, value, "finite and at least 0");
    }

    static double belowOne(String what, double value) {
        return check(value >= 0 && value < 1, what, value, "at least 0 and below 1");
    }

    static double check(boolean holds, String what, double value, String rule) {
        if (!holds) {
            throw new IllegalArgumentException("The " + what + " is " + value + ", and must be " + rule + ".");
        }
        return value;
    }
}
