package io.github.horovod4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.error.JobFailedException;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.Fabric;
import io.github.horovod4j.testing.Footprint;
import io.github.horovod4j.testing.SmallDisk;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Memory follows what is live. Each program has a JVM with a small heap, in which {@code System.gc} does nothing. */
class MemoryIT {
    private static final int MIB = 1 << 20;
    private static final int HEAP_MIB = 64;

    @TempDir
    Path folder;

    /** Drops twenty times the heap, as results and as tensors of its own. */
    static final class Dropper {
        public static void main(String[] arguments) throws IOException {
            Footprint start = Footprint.now();
            AtomicReference<Footprint> peak = new AtomicReference<>(start);
            InProcessJob.run(2, hvd -> {
                for (int step = 0; step < 100; step++) {
                    Tensor own = Tensor.allocate(DataType.INT8, step % 10 == 0 ? 5 * MIB : MIB);
                    hvd.allgather("gathered", own);
                    hvd.alltoall("dealt", own);
                    hvd.reduceScatter("shared", own, ReduceOp.SUM);
                    peak.accumulateAndGet(Footprint.now(), Footprint::max);
                }
            });
            assertThat(peak.get().residentKib() - start.residentKib()).isLessThan(4 * HEAP_MIB * 1024);
        }
    }

    /** Keeps twice the heap, and drops more small tensors than a process may have mappings. */
    static final class Keeper {
        public static void main(String[] arguments) throws IOException {
            List<Tensor> kept = new ArrayList<>();
            try (Horovod hvd = Horovod.init()) {
                for (int i = 0; i < 2 * HEAP_MIB; i++) {
                    Tensor own = Tensor.wrap(new byte[MIB]);
                    own.setLong(7, i);
                    kept.add(hvd.allgather("rows", own));
                }
            }
            for (int i = 0; i < 70_000; i++) {
                Tensor.allocate(DataType.INT8, 16);
                if (i % 5000 == 0) {
                    assertThat(Footprint.now().mappings()).isLessThan(3000);
                }
            }
            assertThat(kept.stream().map(tensor -> (int) tensor.getLong(7)))
                    .containsExactlyElementsOf(
                            IntStream.range(0, kept.size()).boxed().toList());
            assertThat(Tensor.allocate(DataType.INT8, HEAP_MIB * MIB).getLong(7))
                    .isZero();
        }
    }

    /** Only rank 1 gets a result, which is larger than the cap on direct memory. */
    static final class Starved {
        public static void main(String[] arguments) {
            Tensor rows = Tensor.wrap(new byte[34 * MIB]);
            assertThatThrownBy(() -> InProcessJob.run(2, hvd -> hvd.gather("rows", rows, 1)))
                    .isInstanceOf(JobFailedException.class)
                    .hasMessageContainingAll("rank 1 has no room", "\"rows\"", "direct memory", "java.io.tmpdir");
        }
    }

    static final class JobsInTurn {
        public static void main(String[] arguments) throws IOException {
            for (int job = 0; job < 10; job++) {
                Fabric.SHARED_MEMORY.run(3, hvd -> {
                    hvd.allreduce(new float[50_000]);
                    assertThat(Footprint.now().sharedKib()).isPositive();
                    hvd.barrier();
                });
                assertThat(Footprint.now().sharedKib()).isZero();
            }
        }
    }

    static final class ManyRanks {
        public static void main(String[] arguments) {
            InProcessJob.run(64, hvd -> {
                int[] own = IntStream.range(0, 64).map(to -> hvd.rank() + to).toArray();
                assertThat(hvd.alltoall("one each", Tensor.wrap(own)).tensor().toIntArray())
                        .isEqualTo(own);
            });
        }
    }

    @Test
    void droppedTensorsNeedNoMemoryAndNoTemporaryFolder() throws Exception {
        succeeds(java(Dropper.class, folder.resolve("missing")));
    }

    @Test
    void keptTensorsOutgrowTheHeapAndTheTemporaryFolder() throws Exception {
        succeeds(SmallDisk.around(java(Keeper.class, folder), folder, 4096));
    }

    @Test
    void aRankWithNoRoomForAResultSaysWhatItLacks() throws Exception {
        succeeds(SmallDisk.around(java(Starved.class, folder), folder, 64));
    }

    @Test
    void closedJobsGiveTheirSharedMemoryBackAtOnce() throws Exception {
        succeeds(SmallDisk.around(java(JobsInTurn.class, folder), Path.of("/dev/shm"), 16 * 1024));
    }

    @Test
    void pipesThatCarryLittleCostLittle() throws Exception {
        succeeds(java(ManyRanks.class, folder.resolve("missing")));
    }

    private static List<String> java(Class<?> main, Path temporary) {
        List<String> options = new ArrayList<>(Child.BRIEF);
        options.addAll(List.of("-Xmx" + HEAP_MIB + "m", "-XX:+DisableExplicitGC", "-Djava.io.tmpdir=" + temporary));
        return Child.java(options, System.getProperty("java.class.path"), main);
    }

    private static void succeeds(List<String> command) throws Exception {
        try (Child child = Child.start(command, Map.of())) {
            child.awaitSuccess();
        }
    }
}
