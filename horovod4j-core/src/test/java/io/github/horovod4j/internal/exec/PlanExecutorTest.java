package io.github.horovod4j.internal.exec;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.internal.memory.Memory;
import io.github.horovod4j.internal.memory.Packet;
import io.github.horovod4j.internal.memory.Storage;
import io.github.horovod4j.internal.op.AlgorithmOptions;
import io.github.horovod4j.internal.op.Collective;
import io.github.horovod4j.internal.op.Request;
import io.github.horovod4j.internal.op.Requests;
import io.github.horovod4j.internal.op.Response;
import io.github.horovod4j.internal.op.Signature;
import io.github.horovod4j.internal.settings.AlgorithmChoice;
import io.github.horovod4j.internal.trace.Recorder;
import io.github.horovod4j.internal.transport.Pipe;
import io.github.horovod4j.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** A rank that sends to ranks 1 and 2, an element to a packet, on pipes that the test controls. */
class PlanExecutorTest {
    private static final int[] PEERS = {1, 2};

    private final Map<Integer, Sink> pipes = new HashMap<>();
    private final List<Request> completed = new ArrayList<>();
    private final PlanExecutor executor = new PlanExecutor(
            new DataPipes(3, peer -> pipes.computeIfAbsent(peer, unused -> new Sink())),
            false,
            (request, failure, nowNanos) -> completed.add(request),
            new Recorder(3),
            () -> 0);
    private int room = Integer.MAX_VALUE;
    private boolean isFlushed = true;

    private final class Sink implements Pipe {
        int packets;

        @Override
        public Packet claim() {
            return packets < room ? Packet.onHeap(Integer.BYTES) : null;
        }

        @Override
        public void commit(int lengthBytes) {
            packets++;
        }

        @Override
        public boolean isFlushed() {
            return isFlushed;
        }

        @Override
        public Packet peek() {
            return null;
        }

        @Override
        public void release() {}

        @Override
        public String endReason() {
            return null;
        }
    }

    private void send(int elements) {
        Memory memory = Storage.of(Tensor.wrap(new int[elements])).memory();
        Step step = new Step(
                Step.Primitive.COPY_SEND,
                new int[0],
                PEERS,
                0,
                elements,
                1,
                Step.Buffer.INPUT,
                Step.Buffer.OUTPUT,
                0,
                0);
        Request request = Requests.of("sent", Signature.bare(Collective.BROADCAST, ""));
        executor.add(
                new Response(List.of(request), new AlgorithmOptions(AlgorithmChoice.AUTO, 0)),
                () -> List.of(new Task(
                        new Plan(new Step[][][] {{{step}}}, PEERS, 1, 0, 0),
                        new Operands(memory, memory, null, null))));
    }

    @Test
    void aRequestEndsOnlyOnceItsPacketsWouldOutliveTheProcess() {
        isFlushed = false;
        send(2);
        executor.advance(0);
        assertThat(pipes.get(2).packets).isEqualTo(2);
        assertThat(executor.advance(0)).isFalse();
        assertThat(completed).isEmpty();

        isFlushed = true;
        assertThat(executor.advance(0)).isTrue();
        assertThat(completed).hasSize(1);
        assertThat(executor.isIdle()).isTrue();
    }

    @Test
    void aLargeTensorLeavesTurnsForHeartbeats() {
        send(1_000);
        assertThat(executor.advance(0)).isTrue();
        assertThat(pipes.get(1).packets).isBetween(1, 100);
    }

    @Test
    void aPeerThatKeepsAStepWaitingIsNamedAndKeepsNoOtherFromConnecting() {
        room = 0;
        send(1);
        executor.advance(5);
        assertThat(executor.advance(9)).isFalse();
        assertThat(executor.lastMovedNanos()).isEqualTo(5);
        assertThat(executor.awaitedPeers().stream()).containsExactly(1);
        assertThat(pipes).containsOnlyKeys(1, 2);
    }
}
