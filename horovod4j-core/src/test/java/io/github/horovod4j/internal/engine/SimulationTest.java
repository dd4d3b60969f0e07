package io.github.horovod4j.internal.engine;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

/** The seeds of the {@link Simulation} that every build runs. {@code scripts/simulate} runs any others. */
class SimulationTest {
    @Test
    void everyCallEndsOnceWithTheRightValueOrANamedCause() {
        LongStream.range(0, 2_000).forEach(Simulation::ofSeed);
    }

    @Test
    void aSeedReplaysToTheByte() {
        long[] digests = LongStream.range(0, 40).map(Simulation::ofSeed).toArray();

        assertThat(LongStream.range(0, 40).map(Simulation::ofSeed).toArray()).isEqualTo(digests);
        assertThat(LongStream.of(digests).distinct()).hasSizeGreaterThan(20);
    }
}
