package io.github.horovod4j.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ClusteringTest {
    @ParameterizedTest(name = "{0} ranks")
    @CsvSource(
            delimiter = '|',
            value = {"3 | [199, 599, 999]", "2 | [449, 1348]"})
    void unevenShardsGiveTheClustersOfOneRank(int rankCount, String shardSizes) {
        Run alone = Run.onRanks(1, Clustering::new).get(0);

        List<Run> ranks = Run.onRanks(rankCount, Clustering::new);

        assertThat(ranks.get(0).out()).contains("in shards of " + shardSizes);
        assertThat(ranks.get(0).out().lines().skip(1))
                .isEqualTo(alone.out().lines().skip(1).toList());
        assertThat(ranks.subList(1, rankCount)).allMatch(new Run(0, "", "")::equals);
    }

    @Test
    void aClusterForEachImageLeavesNoInertia() {
        assertThat(Run.onRanks(2, Clustering::new, "--clusters=1797").get(0).lastLine())
                .isEqualTo("inertia: 0.0000");
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1798})
    void refusesAnImpossibleNumberOfClusters(int clusterCount) {
        Run run = Run.onRanks(1, Clustering::new, "--clusters=" + clusterCount).get(0);

        assertThat(run.exitCode()).isEqualTo(2);
        assertThat(run.err()).hasLineCount(1).startsWith("kmeans: --clusters must be from 1 to 1797");
    }
}
