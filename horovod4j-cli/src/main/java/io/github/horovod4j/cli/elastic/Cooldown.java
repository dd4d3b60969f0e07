package io.github.horovod4j.cli.elastic;

import java.time.Duration;
import java.util.random.RandomGenerator;

/** How long a host that keeps failing is blacklisted. Each time doubles that, within the range. */
public record Cooldown(Duration min, Duration max) {
    /** The jitter keeps hosts that failed together from all coming back at once. */
    long nanosAfter(int earlierTimes, RandomGenerator jitter) {
        return (long)
                Math.min((double) max.toNanos(), min.toNanos() * (Math.pow(2, earlierTimes) + jitter.nextDouble()));
    }
}
