package io.github.horovod4j.contract;

import io.github.horovod4j.internal.negotiation.Tree;
import io.github.horovod4j.testing.Fabric;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;

/** The contract suite with ranks as threads, on each transport. */
class ContractTest {
    static Stream<Arguments> jobs() {
        return Stream.of(Fabric.values())
                .flatMap(fabric -> IntStream.of(1, 2, 3, 4, 7).mapToObj(size -> Arguments.of(fabric, size)));
    }

    @ParameterizedTest(name = "{0}, {1} ranks")
    @MethodSource("jobs")
    void holds(Fabric fabric, int size) {
        fabric.run(size, ContractSuite::runAll);
    }

    @Test
    void holdsWhenTheJobIsTooLargeToBeAllCrown() {
        Fabric.MIXED.run(Tree.DEFAULT_WIDTH + 2, ContractSuite::runAll);
    }

    @ParameterizedTest
    @CsvSource({
        "HOROVOD_FUSION_THRESHOLD, 0",
        "HOROVOD_FUSION_THRESHOLD, 3000",
        "HOROVOD_CACHE_CAPACITY, 0",
        "HOROVOD_CACHE_CAPACITY, 5",
        "HOROVOD_CYCLE_TIME, 0.5",
        "HOROVOD_DETERMINISTIC, 1"
    })
    void holdsWithOtherSettings(String name, String value) {
        Fabric.IN_PROCESS.run(3, Map.of(name, value), ContractSuite::runAll);
    }
}
