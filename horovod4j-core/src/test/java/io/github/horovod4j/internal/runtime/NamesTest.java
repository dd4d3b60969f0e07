package io.github.horovod4j.internal.runtime;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.internal.negotiation.Collective;
import io.github.horovod4j.internal.negotiation.Signature;
import io.github.horovod4j.internal.negotiation.Topic;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class NamesTest {
    private static final Signature BARRIER = Signature.bare(Collective.BARRIER, "");

    /** Goes through the names as calls do, and returns how many were not known. */
    private static long cycle(Names names, int count) {
        return IntStream.range(0, count)
                .mapToObj(i -> "gradient " + i)
                .filter(name -> names.latest(name) == null)
                .map(name -> names.intern(name, BARRIER))
                .toList()
                .size();
    }

    @Test
    void aLongCycleIsKnownByHeartAfterThreeRounds() {
        Names names = new Names(1 << 18);
        cycle(names, 100_000);
        cycle(names, 100_000);
        cycle(names, 100_000);
        assertThat(cycle(names, 100_000)).isZero();
    }

    @Test
    void aNameIsFoundWhateverCameBeforeIt() {
        Names names = new Names(64);
        Random random = new Random(1);
        for (int i = 0; i < 20_000; i++) {
            String name = "name " + (random.nextInt(4) == 0 ? random.nextInt(100) : i % 40);
            Topic known = names.latest(name);
            Topic topic = names.intern(name, BARRIER);
            assertThat(topic.name()).isEqualTo(name);
            assertThat(known == null ? names.latest(name) : known).isSameAs(topic);
        }
    }

    @Test
    void namesShareAnEqualSignature() {
        Names names = new Names(64);
        Topic first = names.intern("first", Signature.bare(Collective.BARRIER, ""));
        Topic second = names.intern("second", Signature.bare(Collective.BARRIER, ""));
        assertThat(second.signature()).isSameAs(first.signature());
    }
}
