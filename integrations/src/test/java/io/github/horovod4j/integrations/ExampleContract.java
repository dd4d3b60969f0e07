package io.github.horovod4j.integrations;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.Needs;
import org.junit.jupiter.api.Test;

/** The short form of {@link AccuracyProof}. */
public abstract class ExampleContract {
    private final String framework;

    protected ExampleContract(String framework) {
        this.framework = framework;
    }

    /** The tests' class paths hold the frameworks' native libraries for one platform. */
    public static void needNativeLibraries() {
        Needs.that(
                System.getProperty("os.name").equals("Linux")
                        && System.getProperty("os.arch").equals("amd64"),
                "the framework's native libraries, which are here for Linux on x86-64");
    }

    @Test
    void twoProcessesTrainAsOneDoes() throws Exception {
        needNativeLibraries();
        Needs.that(Comparison.hasData(), "Debian's dataset-fashion-mnist");

        Comparison result = Comparison.run(framework, Comparison.FEW_IMAGES, 1, Child.BRIEF);

        assertThat(result.ranksHaveTheSameBits()).isTrue();
        assertThat(result.relativeDistance()).isLessThan(Comparison.ROUNDING);
        assertThat(result.rank0().accuracy())
                .isGreaterThan(0.6)
                .isEqualTo(result.rank1().accuracy())
                .isCloseTo(result.single().accuracy(), within(0.005));
    }
}
