package io.github.horovod4j.contract;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.testing.Fabric;
import io.github.horovod4j.testing.Slow;
import java.util.Map;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The contracts that an allreduce's or a broadcast's algorithm could break, with each algorithm forced in turn. */
@Slow
class AlgorithmContractTest {
    private static void reduceAndBroadcast(Horovod hvd) {
        AllreduceContract.everyTypeAndOperation(hvd);
        AllreduceContract.widenedTypesOverSeveralBlocks(hvd);
        AllreduceContract.shuffledOrder(hvd);
        AllreduceContract.nanHasTheSameBitsEverywhere(hvd);
        AllreduceContract.halfPrecisionAveragesNeitherOverflowNorVanish(hvd);
        ReductionContract.groupedAllreduceIntoOutputs(hvd);
        ReductionContract.scalesBeforeAndAfter(hvd);
        ReductionContract.broadcastIntoAnOutput(hvd);
        BroadcastContract.manyRootsAtOnce(hvd);
        BroadcastContract.aReadOnlyRootFusesWithATensorThatHasAnOutput(hvd);
        JoinContract.unevenShardsFinishTogether(hvd);
        ProcessSetContract.overlappingSetsMakeTheirOwnProgress(hvd);
    }

    /** Packets are small enough for the tensors to take several blocks, and large enough for sockets to borrow. */
    @ParameterizedTest(name = "{0} on {1} ranks")
    @CsvSource({"ring, 3", "doubling, 3", "halving, 5", "direct, 4", "hierarchical, 5"})
    void holds(String algorithm, int size) {
        Fabric.MIXED.run(
                size,
                Map.of("HOROVOD_ALLREDUCE_ALGORITHM", algorithm, "HOROVOD_BLOCK_BYTES", "20000"),
                AlgorithmContractTest::reduceAndBroadcast);
    }
}
