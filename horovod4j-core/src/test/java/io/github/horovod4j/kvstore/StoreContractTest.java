package io.github.horovod4j.kvstore;

import io.github.horovod4j.testing.Fabric;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StoreContractTest {
    @ParameterizedTest(name = "{0}, {1} ranks")
    @CsvSource({"IN_PROCESS, 1", "IN_PROCESS, 5", "SHARED_MEMORY, 2", "TCP, 3", "MIXED, 4"})
    void holds(Fabric fabric, int size) {
        fabric.run(size, StoreContract::runAll);
    }
}
