package io.github.horovod4j.spark;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.kvstore.Aggregator;
import io.github.horovod4j.kvstore.BufferedPusher;
import io.github.horovod4j.kvstore.Cells;
import io.github.horovod4j.kvstore.KvStore;
import io.github.horovod4j.kvstore.Mode;
import io.github.horovod4j.kvstore.Partitioning;
import io.github.horovod4j.kvstore.StoreOptions;
import io.github.horovod4j.kvstore.Table;
import io.github.horovod4j.tensor.DataType;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.Test;

class StoreIT {
    @Test
    void tasksCountTheirPartitionsOnAParameterStore() {
        try (JavaSparkContext context = new JavaSparkContext(LocalCluster.onLoopback("local[3]"))) {
            JavaRDD<Integer> numbers =
                    context.parallelize(IntStream.range(0, 1001).boxed().toList(), 3);

            List<long[]> counts = HorovodSpark.runOnPartitions(numbers, (hvd, items) -> {
                try (KvStore store = KvStore.open(hvd, StoreOptions.of(Mode.ASYNCHRONOUS))) {
                    Table remainders = store.create("remainders", DataType.INT64, Partitioning.CYCLIC, 4);
                    try (BufferedPusher pusher = remainders.pusher(Aggregator.ADD, 100)) {
                        items.forEachRemaining(number -> pusher.push(number % 4, 0, 1));
                    }
                    store.barrier();
                    return remainders.pull(Cells.all()).toLongArray();
                }
            });

            assertThat(counts).hasSize(3).allSatisfy(each -> assertThat(each).containsExactly(251, 250, 250, 250));
        }
    }
}
