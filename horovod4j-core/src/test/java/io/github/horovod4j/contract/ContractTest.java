package io.github.horovod4j.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.internal.controller.Tree;
import io.github.horovod4j.testing.Fabric;
import io.github.horovod4j.testing.Slow;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.junit.platform.commons.support.ReflectionSupport;

/** The contract suite with ranks as threads, on each transport. The small jobs go first, and warm up the JIT. */
@TestMethodOrder(MethodOrderer.MethodName.class)
class ContractTest {
    @Test
    void everyContractIsInTheSuite() {
        assertThat(ContractSuite.CONTRACTS)
                .containsExactlyInAnyOrderElementsOf(ReflectionSupport.findAllClassesInPackage(
                        getClass().getPackageName(), any -> true, name -> name.endsWith("Contract")));
    }

    /** The suite's cost grows with the square of the size, so each transport gets an even and an odd one, not all. */
    @ParameterizedTest(name = "{0} ranks")
    @ValueSource(ints = {1, 2, 7})
    void holdsInProcess(int size) {
        Fabric.IN_PROCESS.run(size, ContractSuite::runAll);
    }

    @Slow
    @ParameterizedTest(name = "{0}, {1} ranks")
    @CsvSource({"SHARED_MEMORY, 2", "SHARED_MEMORY, 3", "TCP, 2", "TCP, 3", "MIXED, 4"})
    void holdsOverSockets(Fabric fabric, int size) {
        fabric.run(size, ContractSuite::runAll);
    }

    @Slow
    @Test
    void holdsWhenTheJobIsLargerThanTheRootGroup() {
        Fabric.MIXED.run(Tree.WIDTH + 2, ContractSuite::runAll);
    }

    static Stream<Map<String, String>> otherSettings() {
        return Stream.of(
                Map.of("HOROVOD_FUSION_THRESHOLD", "0", "HOROVOD_CACHE_CAPACITY", "0"),
                Map.of("HOROVOD_FUSION_THRESHOLD", "3000", "HOROVOD_CACHE_CAPACITY", "5"),
                Map.of("HOROVOD_DETERMINISTIC", "1", "HOROVOD_CYCLE_TIME", "0.5"));
    }

    @ParameterizedTest
    @MethodSource("otherSettings")
    void holdsWithOtherSettings(Map<String, String> settings) {
        Fabric.IN_PROCESS.run(3, settings, ContractSuite::runAll);
    }
}
