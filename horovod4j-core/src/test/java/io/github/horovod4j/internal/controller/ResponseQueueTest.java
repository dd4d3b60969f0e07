package io.github.horovod4j.internal.controller;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.internal.controller.autotune.Parameters;
import io.github.horovod4j.internal.kernel.Formula;
import io.github.horovod4j.internal.memory.Shape;
import io.github.horovod4j.internal.op.AlgorithmOptions;
import io.github.horovod4j.internal.op.Collective;
import io.github.horovod4j.internal.op.Participants;
import io.github.horovod4j.internal.op.Request;
import io.github.horovod4j.internal.op.Requests;
import io.github.horovod4j.internal.op.Response;
import io.github.horovod4j.internal.op.Signature;
import io.github.horovod4j.internal.settings.AlgorithmChoice;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.ReduceOp;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** What rank 0 fuses, and when. Results are the same either way, so no test of results can tell. */
class ResponseQueueTest {
    private static final long CYCLE_NANOS = 1_000;
    private static final long THRESHOLD_BYTES = 100;

    private final ResponseQueue queue = new ResponseQueue(
            true, CYCLE_NANOS, new Parameters(THRESHOLD_BYTES, new AlgorithmOptions(AlgorithmChoice.AUTO, 0)), null);

    private Request add(String name, long bytes, long nowNanos) {
        return add(name, bytes, nowNanos, Formula.NONE);
    }

    private Request add(String name, long bytes, long nowNanos, Formula formula) {
        Signature signature = new Signature(
                Collective.ALLREDUCE,
                List.of(new Signature.Part(DataType.INT32, Shape.of(bytes / 4))),
                formula,
                0,
                List.of(),
                "");
        Request request = Requests.of(name, signature);
        queue.add(request, nowNanos);
        return request;
    }

    private List<String> responses(boolean idle, long nowNanos) {
        List<String> all = new ArrayList<>();
        for (Response next = queue.next(idle, nowNanos); next != null; next = queue.next(idle, nowNanos)) {
            all.add(next.requests().stream().map(Request::name).collect(Collectors.joining("+")));
        }
        return all;
    }

    @Test
    void requestsFuseUpToTheThreshold() {
        add("a", 60, 0);
        add("b", 40, 0);
        add("c", 4, 0);
        add("large", 104, 0);
        add("d", 4, 0);
        assertThat(responses(true, CYCLE_NANOS)).containsExactly("a+b", "c", "large", "d");
    }

    @Test
    void requestsGatherForOneCycleFromTheFirstAndWhileAnotherRuns() {
        add("a", 4, 0);
        add("b", 4, CYCLE_NANOS - 1);
        assertThat(responses(true, CYCLE_NANOS - 1)).isEmpty();
        assertThat(responses(false, CYCLE_NANOS)).isEmpty();
        add("c", 4, CYCLE_NANOS);
        assertThat(responses(true, CYCLE_NANOS)).containsExactly("a+b+c");
    }

    /** A search through the open responses would take some minutes. */
    @Test
    void eachOfVeryManyKindsFindsItsOwnResponse() {
        int kinds = 200_000;
        for (int i = 0; i < 2 * kinds; i++) {
            add("" + i % kinds, 4, 0, new Formula(ReduceOp.SUM, "", 1, i % kinds, false));
        }
        assertThat(responses(true, CYCLE_NANOS))
                .isEqualTo(IntStream.range(0, kinds).mapToObj(i -> i + "+" + i).toList());
    }

    @Test
    void requestsOfDifferentRanksDoNotFuse() {
        add("a", 4, 0);
        add("b", 4, 0).participants = new Participants(BitSet.valueOf(new long[] {2}), List.of());
        add("c", 4, 0);
        assertThat(responses(true, CYCLE_NANOS)).containsExactly("a+c", "b");
    }
}
