package io.github.horovod4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.Handle;
import io.github.horovod4j.Horovod;
import io.github.horovod4j.ProcessSet;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import io.github.horovod4j.tensor.Tensor;
import java.util.List;
import java.util.stream.IntStream;

/** What process sets promise. */
final class ProcessSetContract {
    private ProcessSetContract() {}

    static void overlappingSetsMakeTheirOwnProgress(Horovod hvd) {
        int middle = hvd.size() / 2;
        ProcessSet low = hvd.addProcessSet(IntStream.rangeClosed(0, middle).toArray());
        ProcessSet high = hvd.addProcessSet(IntStream.range(middle, hvd.size())
                .map(rank -> hvd.size() - 1 + middle - rank)
                .toArray());
        assertThat(high.ranks()).isEqualTo(IntStream.range(middle, hvd.size()).toArray());
        assertThat(high.rank()).isEqualTo(Math.max(-1, hvd.rank() - middle));

        // The middle rank's call in one set stays pending until all of the other set's calls have ended.
        Handle<Tensor> held = hvd.rank() == middle
                ? low.allreduceAsync("grad", Model.input(DataType.INT32, 90_000, low.rank(), 0), ReduceOp.SUM)
                : null;
        if (high.isMember()) {
            Model.assertAllreduced(
                    high,
                    high.allreduce("grad", Model.input(DataType.FLOAT32, 90_000, high.rank(), 1), ReduceOp.SUM),
                    ReduceOp.SUM,
                    1);
            assertThat(high.broadcast((long) hvd.rank(), 0))
                    .as("roots count within the set")
                    .isEqualTo(middle);
        }
        hvd.barrier();
        if (low.isMember()) {
            Tensor sum = held != null
                    ? held.await()
                    : low.allreduce("grad", Model.input(DataType.INT32, 90_000, low.rank(), 0), ReduceOp.SUM);
            Model.assertAllreduced(low, sum, ReduceOp.SUM, 0);
        }
        assertThat(hvd.processSets()).containsExactly(low, high);
        assertThat(List.of(hvd.removeProcessSet(low), hvd.removeProcessSet(high), hvd.removeProcessSet(low)))
                .containsExactly(true, true, false);
        assertThatThrownBy(low::barrier)
                .isInstanceOf(OperationFailedException.class)
                .hasMessageContaining("has been removed");
    }

    static void splitByColorAndKeyAndByHost(Horovod hvd) {
        ProcessSet reversed = hvd.split(hvd.rank() == 1 ? -1 : hvd.rank() % 2, -hvd.rank());
        int[] expected = IntStream.range(0, hvd.size())
                .map(i -> hvd.size() - 1 - i)
                .filter(rank -> rank != 1 && hvd.rank() != 1 && rank % 2 == hvd.rank() % 2)
                .toArray();
        assertThat(reversed.ranks()).isEqualTo(expected);
        if (reversed.isMember()) {
            assertThat(reversed.allgather("who", Tensor.wrap(new int[] {hvd.rank()}))
                            .toIntArray())
                    .isEqualTo(expected);
        }
        ProcessSet host = hvd.splitByHost();
        assertThat(host.rank()).isEqualTo(hvd.localRank());
        assertThat(host.allreduce(1, ReduceOp.SUM)).isEqualTo(hvd.localSize());
        hvd.processSets().forEach(hvd::removeProcessSet);
    }

    static void mistakesFailOnTheRanksInvolved(Horovod hvd) {
        int last = hvd.size() - 1;
        Model.assertFails(
                hvd,
                () -> hvd.addProcessSet(hvd.rank() == last ? new int[] {0, 0} : new int[] {0}),
                last,
                "distinct ranks from 0 to " + last);
        if (last == 0) {
            return;
        }
        Model.assertFails(
                hvd, () -> hvd.addProcessSet(hvd.rank() == last ? 1 : 0), last, "addProcessSet[0]", "addProcessSet[1]");
        ProcessSet ends = hvd.addProcessSet(0, last);
        Handle<Tensor> pending =
                hvd.rank() == last ? ends.allreduceAsync("slow", Tensor.wrap(new int[1]), ReduceOp.SUM) : null;
        Model.assertFails(hvd, () -> hvd.removeProcessSet(ends), last, "\"slow\" is pending");
        if (ends.isMember()) {
            (pending != null ? pending : ends.allreduceAsync("slow", Tensor.wrap(new int[1]), ReduceOp.SUM)).await();
            Model.assertFails(ends, () -> ends.allreduce(new float[1 + ends.rank()]), last, "rank " + last + " called");
        } else {
            assertThatThrownBy(ends::barrier)
                    .isInstanceOf(OperationFailedException.class)
                    .hasMessageContaining("not in the process set [0, " + last + "]");
        }
        hvd.removeProcessSet(ends);
    }
}
