package io.github.horovod4j.jna;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.kvstore.StoreContract;
import io.github.horovod4j.testing.Child;
import org.junit.jupiter.api.Test;

/** The parameter store uses only pipes, which {@link ContractIT} tries under every launcher and binding. */
class StoreIT {
    @Test
    void theStoreWorksOnMpi() throws Exception {
        try (Child job = Mpirun.OPEN_MPI_4_JNA.start(2, StoreContract.class)) {
            assertThat(job.awaitSuccess().out())
                    .contains(StoreContract.PASSED + " on rank 0 of 2", StoreContract.PASSED + " on rank 1 of 2");
        }
    }
}
