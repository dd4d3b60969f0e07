package io.github.horovod4j.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Gives the fuzz targets their samples, seeded damage to those, and the inputs that once broke them. */
class FuzzReplayTest {
    private static final int DAMAGED_INPUTS = 600;

    @ParameterizedTest
    @EnumSource
    void soundInputIsAccepted(FuzzTarget target) {
        assertThat(target.samples()).isNotEmpty().allMatch(sample -> replay(target, sample));
    }

    @ParameterizedTest
    @EnumSource
    void damagedInputIsAcceptedOrRefusedWithACause(FuzzTarget target) {
        List<byte[]> samples = target.samples();
        Random random = new Random(1);
        int refused = 0;
        for (int i = 0; i < DAMAGED_INPUTS; i++) {
            byte[] input = samples.get(i % samples.size()).clone();
            input[random.nextInt(input.length)] = (byte) random.nextInt(random.nextBoolean() ? 8 : 256);
            refused += replay(target, input) ? 0 : 1;
        }
        assertThat(refused).isBetween(1, DAMAGED_INPUTS - 1);
    }

    @ParameterizedTest
    @EnumSource
    void pastFindingsStayFixed(FuzzTarget target) throws IOException {
        try (InputStream file = getClass().getResourceAsStream(target.name().toLowerCase(Locale.ROOT) + ".hex")) {
            List<String> findings =
                    new String(file.readAllBytes(), UTF_8).lines().toList();
            assertThat(findings)
                    .isNotEmpty()
                    .allSatisfy(hex -> replay(target, HexFormat.of().parseHex(hex)));
        }
    }

    private static boolean replay(FuzzTarget target, byte[] input) {
        try {
            return target.run(input);
        } catch (AssertionError | RuntimeException e) {
            throw new AssertionError(target + " fails on " + HexFormat.of().formatHex(input), e);
        }
    }
}
