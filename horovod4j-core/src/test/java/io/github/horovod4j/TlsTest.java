package io.github.horovod4j;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import io.github.horovod4j.config.HorovodConfig;
import io.github.horovod4j.contract.ContractSuite;
import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.internal.bootstrap.rendezvous.Detour;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.Fabric;
import io.github.horovod4j.testing.Relay;
import io.github.horovod4j.testing.Slow;
import io.github.horovod4j.testing.Warnings;
import java.io.IOException;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What one who sits on the network sees of a job, and can do to it. */
@Slow
class TlsTest {
    private static final Map<String, String> TLS = Map.of("HOROVOD_TLS", "true");
    private static final String PRIVATE = "a patient's record. ";
    private static final String DATA = PRIVATE.repeat(20_000);

    private static String share(HorovodConfig config) {
        try (Horovod hvd = Horovod.init(config)) {
            byte[] bytes = hvd.rank() == 0 ? DATA.getBytes(US_ASCII) : new byte[DATA.length()];
            hvd.broadcast("diagnoses", Tensor.wrap(bytes), 0);
            hvd.barrier();
            return new String(bytes, US_ASCII);
        }
    }

    @Test
    void theContractHolds() {
        Fabric.TCP.run(2, TLS, ContractSuite::runAll);
    }

    @Test
    void ranksOfOneHostStillShareMemory() {
        try (Warnings log = new Warnings()) {
            assertThat(Fabric.MIXED.call(3, TLS, hvd -> hvd.allreduce(hvd.rank(), ReduceOp.SUM)))
                    .containsOnly(3L);
            assertThat(log.debugLines()).contains("rank 1 reaches rank 0 on lane 0 through shared memory");
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void tensorsAndTheirNamesShowOnlyWithoutTls(boolean tls) throws IOException {
        try (Detour detour = new Detour(Relay.Fault.NONE)) {
            assertThat(Fabric.onThreads(
                            2, rank -> share(detour.config(rank, 2, tls)).equals(DATA)))
                    .containsOnly(true);
            String seen = detour.seen();
            assertThat(seen.length()).isGreaterThan(DATA.length());
            assertThat(seen.contains(PRIVATE)).isEqualTo(!tls);
            assertThat(seen.contains("diagnoses")).isEqualTo(!tls);
            assertThat(seen.contains(Detour.SECRET)).isFalse();
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void theRosterShowsOnlyWithoutTls(boolean tls) throws IOException {
        Map<String, String> settings = Map.of("HOROVOD_TLS", Boolean.toString(tls), "HOROVOD_HOSTNAME", "ward-seven");
        try (Rendezvous rendezvous = Rendezvous.open();
                Relay relay = new Relay(rendezvous.address(), Relay.Fault.NONE)) {
            Fabric.onThreads(
                    2,
                    rank -> share(Fabric.with(rendezvous.config(rank, 2), settings).toBuilder()
                            .rendezvous(relay.address())
                            .build()));
            assertThat(relay.seen()).startsWith("horovod4j").doesNotContain(rendezvous.secret());
            assertThat(relay.seen().contains("ward-seven")).isEqualTo(!tls);
        }
    }

    @Test
    void oneFlippedBitFailsTheJobOnEveryRank() throws IOException {
        try (Detour detour = new Detour(Relay.Fault.FLIPS_A_BIT_AFTER_100_KB)) {
            assertThat(Fabric.onThreads(
                            2,
                            rank -> catchThrowableOfType(
                                    JobFailedException.class, () -> share(detour.config(rank, 2, true)))))
                    .allSatisfy(failure -> assertThat(failure)
                            .hasMessageContainingAll("was lost", "failed a TLS check", "alters the traffic"));
        }
    }

    @Test
    void ranksThatDisagreeAreAllTold() {
        try (Rendezvous rendezvous = Rendezvous.open()) {
            Fabric.onThreads(
                    2,
                    rank -> assertThatThrownBy(() ->
                                    share(Fabric.with(rendezvous.config(rank, 2), Map.of("HOROVOD_TLS", "" + rank))))
                            .hasMessage("HOROVOD_TLS is false on rank 0, but true on rank 1. Give every rank the same "
                                    + "value."));
        }
    }

    @Test
    void mpiIsRefused() {
        HorovodConfig config =
                Fabric.with(HorovodConfig.defaults(), Map.of("HOROVOD_TLS", "true", "HOROVOD_CPU_OPERATIONS", "mpi"));
        assertThatThrownBy(() -> share(config)).hasMessageContaining("MPI's traffic is not encrypted");
    }
}
