package io.github.horovod4j.internal.controller;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.HashSet;
import java.util.Set;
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
    void namesAreKeptAsSoonAsTheyComeBack() {
        CacheAdmission room = new CacheAdmission(1 << 18);
        for (int step = 0; step < 2; step++) {
            use(room, 0, 100_000);
        }
        assertThat(kept).hasSize(100_000);
    }

    @ParameterizedTest
    @ValueSource(ints = {25_000, 100_000})
    void aLongerCycleFillsTheCapacityAndNoMore(int names) {
        CacheAdmission room = new CacheAdmission(20_000);
        for (int step = 0; step < 6; step++) {
            use(room, 0, names);
        }
        assertThat(kept).hasSize(20_000);
    }
}
