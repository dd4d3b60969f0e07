package io.github.horovod4j.cli.launch;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class AccusationTest {
    private final Accusation accusation = new Accusation();

    @Test
    void readsAStackTraceThatArrivesByteByByte() {
        "io.github.horovod4j.error.JobFailedException: rank 12 did not reach the rendezvous\n"
                .chars()
                .forEach(character -> accusation.scan(Character.toString(character)));
        assertThat(accusation.accusedRank()).hasValue(12);
    }

    @Test
    void takesTheLastOfSeveralMessages() {
        accusation.scan("retrying: rank 1 was lost: reset\ngiving up: rank 3 left the job while\n");
        assertThat(accusation.accusedRank()).hasValue(3);
    }

    @Test
    void ignoresOtherTalkOfRanks() {
        accusation.scan("rank 1 of 2: loss 0.3\nIllegalStateException: rank 1 has no data\n");
        assertThat(accusation.accusedRank()).isEmpty();
    }
}
