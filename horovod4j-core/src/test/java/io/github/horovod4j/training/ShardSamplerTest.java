package io.github.horovod4j.training;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalStateException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.InProcessJob;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ShardSamplerTest {
    private static final int COUNT = 101;

    private static Tensor position(ShardSampler sampler) {
        return sampler.sharedState().get("position");
    }

    @Test
    void aChangeOfSizeInMidEpochRepeatsAndSkipsNoCommittedSample() {
        Tensor committed = InProcessJob.call(1, hvd -> position(ShardSampler.shuffled(hvd, COUNT, 7)))
                .get(0);
        List<Integer> seen = new ArrayList<>();
        for (int size : new int[] {3, 1, 5, 2, 4}) {
            long[] start = committed.toLongArray();
            InProcessJob.call(size, hvd -> {
                        ShardSampler sampler = ShardSampler.shuffled(hvd, COUNT, 7);
                        position(sampler).copyFrom(Tensor.wrap(start));
                        int[] batch = sampler.nextBatch(9);
                        if (hvd.rank() == 0) {
                            committed.copyFrom(position(sampler));
                        }
                        return batch;
                    })
                    .forEach(batch -> Arrays.stream(batch).forEach(seen::add));
        }

        assertThat(seen)
                .containsExactlyInAnyOrderElementsOf(
                        IntStream.range(0, COUNT).boxed().toList());
    }

    @Test
    void allRanksTakeTheSameStepsThoughSomeBatchesAreEmpty() {
        List<String> batches = InProcessJob.call(3, hvd -> {
            ShardSampler sampler = ShardSampler.inOrder(hvd, 6);
            String own = Arrays.toString(sampler.nextShare(4)) + Arrays.toString(sampler.nextShare(4));
            assertThat(sampler.progress()).isEqualTo(1);
            assertThatThrownBy(() -> sampler.nextBatch(1)).isInstanceOf(NoSuchElementException.class);
            return own;
        });

        assertThat(batches).containsExactly("[0, 1][4]", "[2][5]", "[3][]");
    }

    @Test
    void theSeedAndTheEpochDecideTheOrder() {
        InProcessJob.run(1, hvd -> {
            ShardSampler sampler = ShardSampler.shuffled(hvd, COUNT, 1);
            int[] first = sampler.nextBatch(Integer.MAX_VALUE);
            sampler.nextEpoch();
            int[] ofNextSeed = ShardSampler.shuffled(hvd, COUNT, 2).nextBatch(COUNT);

            assertThat(sampler.nextBatch(COUNT))
                    .containsExactlyInAnyOrder(first)
                    .isNotEqualTo(first)
                    .isNotEqualTo(ofNextSeed);
            // A saved position means nothing if a later release shuffles otherwise.
            assertThat(first).startsWith(14, 47, 100, 79).isNotEqualTo(ofNextSeed);
        });
    }

    @Test
    void ranksThatAreSeededDifferentlyDealRankZerosOrder() {
        List<Integer> dealt = new ArrayList<>();
        InProcessJob.call(
                        3,
                        hvd -> ShardSampler.shuffled(hvd, COUNT, 5 + hvd.rank()).nextShare(COUNT))
                .forEach(share -> Arrays.stream(share).forEach(dealt::add));
        int[] alone = InProcessJob.call(
                        1, hvd -> ShardSampler.shuffled(hvd, COUNT, 5).nextShare(COUNT))
                .get(0);

        assertThat(dealt).isEqualTo(IntStream.of(alone).boxed().toList());
    }

    @Test
    void samplersThatDifferAreRefusedOnEveryRankAndDealNothing() {
        InProcessJob.run(2, hvd -> {
            ShardSampler sampler = ShardSampler.inOrder(hvd, 8);
            ShardSampler longer = ShardSampler.inOrder(hvd, 8 + hvd.rank());
            ShardSampler mixed = hvd.rank() == 0 ? sampler : ShardSampler.shuffled(hvd, 8, 0);

            assertThatThrownBy(() -> longer.nextBatch(1))
                    .isInstanceOf(OperationFailedException.class)
                    .hasMessage(
                            "Ranks have different samplers: the number of samples is 8 on rank 0, but 9 on rank 1.");
            assertThatThrownBy(() -> mixed.nextBatch(1)).hasMessageContaining("ascending on rank 0, but shuffled");
            assertThatThrownBy(() -> sampler.nextBatch(1 + hvd.rank()))
                    .hasMessageContaining("the global batch size is 2 on rank 0, but 4 on rank 1");
            assertThat(sampler.nextBatch(1)).containsExactly(hvd.rank());
        });
    }

    @Test
    void randomDiffersByRankBatchAndEpochAndComesBackWithThePosition() {
        List<List<Long>> draws = InProcessJob.call(2, hvd -> {
            ShardSampler sampler = ShardSampler.shuffled(hvd, 6, 3);
            List<Long> own = new ArrayList<>();
            for (; sampler.epoch() < 2; sampler.nextEpoch()) {
                while (sampler.remaining() > 0) {
                    sampler.nextBatch(1);
                    own.add(sampler.random().nextLong());

                    ShardSampler resumed = ShardSampler.shuffled(hvd, 6, 99);
                    position(resumed).copyFrom(position(sampler));
                    assertThat(own).endsWith(resumed.random().nextLong());
                }
            }
            return own;
        });

        assertThat(draws.stream().flatMap(List::stream)).hasSize(12).doesNotHaveDuplicates();
    }

    @Test
    void aPositionInAnotherDataSetIsRefused() {
        InProcessJob.run(1, hvd -> {
            ShardSampler sampler = ShardSampler.inOrder(hvd, 5);
            position(sampler).copyFrom(position(ShardSampler.inOrder(hvd, 6)));

            assertThatIllegalStateException().isThrownBy(sampler::remaining).withMessageContaining("6 samples");
        });
    }
}
