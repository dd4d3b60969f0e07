package io.github.horovod4j.internal.controller;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.internal.op.Collective;
import io.github.horovod4j.internal.op.Signature;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class CacheAdmissionTest {
    private final Set<String> kept = new HashSet<>();

    private void use(CacheAdmission room, int firstName, int count) {
        for (int i = firstName; i < firstName + count; i++) {
            String name = "gradient " + i;
            if (!kept.contains(name) && room.admits(name, kept.size())) {
                kept.add(name);
            }
        }
    }

    @Test
    void namesThatAreUsedOnceGetLittleRoom() {
        use(new CacheAdmission(1 << 18), 0, 500_000);
        assertThat(kept.size()).isBetween(CacheAdmission.FOR_NEW_NAMES, CacheAdmission.FOR_NEW_NAMES + 100);
    }

    @Test
    void namesAreKeptOnceTheyComeBack() {
        CacheAdmission room = new CacheAdmission(1 << 18);
        use(room, 0, 100_000);
        use(room, 0, 100_000);
        assertThat(kept).hasSizeGreaterThan(99_000);
        use(room, 0, 100_000);
        assertThat(kept).hasSize(100_000);
    }

    @ParameterizedTest
    @ValueSource(ints = {25_000, 100_000})
    void aLongerCycleFillsTheCapacityAndNoMore(int names) {
        ResponseCache cache = new ResponseCache(20_000);
        List<String> cycle =
                IntStream.range(0, names).mapToObj(i -> "gradient " + i).toList();
        for (int step = 0; step < 6; step++) {
            cycle.forEach(name -> cache.intern(name, Signature.bare(Collective.BARRIER, "")));
        }
        assertThat(cycle.stream()
                        .filter(name -> cache.operationsOf(name).length > 0)
                        .count())
                .isEqualTo(20_000);
    }
}
