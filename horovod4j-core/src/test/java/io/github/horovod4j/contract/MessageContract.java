package io.github.horovod4j.contract;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.Communicator;
import io.github.horovod4j.Handle;
import io.github.horovod4j.Horovod;
import io.github.horovod4j.error.OperationFailedException;
import io.github.horovod4j.tensor.DataType;
import io.github.horovod4j.tensor.Tensor;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;

/** What send and receive promise. */
final class MessageContract {
    private MessageContract() {}

    static void aRingOfSendReceivesDoesNotDeadlock(Horovod hvd) {
        int next = (hvd.rank() + 1) % hvd.size();
        int previous = (hvd.rank() + hvd.size() - 1) % hvd.size();
        for (int length : new int[] {0, 3, 300_001}) {
            Tensor received = Tensor.allocate(DataType.FLOAT32, length);
            assertThat(hvd.sendReceive(
                            "halo", Model.input(DataType.FLOAT32, length, hvd.rank(), 0), next, received, previous))
                    .isSameAs(received);
            Model.assertSame(received, Model.input(DataType.FLOAT32, length, previous, 0));
        }
    }

    /** The other ranks take no part, and are already waiting in the barrier. */
    static void messagesMatchInOrderByPeerAndName(Horovod hvd) {
        int last = hvd.size() - 1;
        IntFunction<Tensor> message =
                i -> Model.input(i % 3 == 0 ? DataType.INT8 : DataType.FLOAT64, i % 4 == 0 ? 20_000 : i, 0, i);
        if (last > 0 && hvd.rank() == last) {
            IntStream.range(0, 12)
                    .mapToObj(i -> hvd.sendAsync(i % 2 == 0 ? "even" : "odd", message.apply(i), 0))
                    .toList()
                    .forEach(Handle::await);
        } else if (last > 0 && hvd.rank() == 0) {
            for (int i : new int[] {1, 3, 0, 2, 4, 5, 7, 9, 11, 6, 8, 10}) {
                Tensor expected = message.apply(i);
                Model.assertSame(
                        hvd.receive(
                                i % 2 == 0 ? "even" : "odd",
                                Tensor.allocate(expected.dataType(), expected.shape()),
                                last),
                        expected);
            }
        }
        hvd.barrier();
    }

    static void aMismatchFailsBothEndsAndTheNextMessageWorks(Horovod hvd) {
        Tensor three = Tensor.wrap(new int[] {1, 2, 3});
        assertThatThrownBy(() -> hvd.send("x", three, hvd.size()))
                .isInstanceOf(OperationFailedException.class)
                .hasMessageContaining("its peer is " + hvd.size());
        if (hvd.size() > 1 && hvd.rank() < 2) {
            Consumer<Tensor> call = tensor ->
                    (hvd.rank() == 0 ? hvd.sendAsync("x", three, 1) : hvd.receiveAsync("x", tensor, 0)).await();
            assertThatThrownBy(() -> call.accept(Tensor.wrap(new int[2])))
                    .isInstanceOf(OperationFailedException.class)
                    .hasMessageContainingAll("the message \"x\" from rank 0 to rank 1", "INT32[3]", "INT32[2]");
            assertThatThrownBy(() -> hvd.sendReceive(
                            "x",
                            three,
                            1 - hvd.rank(),
                            hvd.rank() == 0 ? three : Tensor.wrap(new int[3]),
                            1 - hvd.rank()))
                    .hasMessageContaining("rank 0 was refused");
            int[] received = new int[3];
            call.accept(Tensor.wrap(received));
            assertThat(received[2]).isEqualTo(3 * hvd.rank());
        }
    }

    static void theEdgesOfALineHaveNoPeer(Horovod hvd) {
        int next = hvd.rank() + 1 < hvd.size() ? hvd.rank() + 1 : Communicator.NO_PEER;
        int previous = hvd.rank() > 0 ? hvd.rank() - 1 : Communicator.NO_PEER;
        Tensor received = hvd.sendReceive(
                "edge", Tensor.wrap(new int[] {hvd.rank()}), next, Tensor.wrap(new int[] {-1}), previous);
        assertThat(received.getLong(0)).isEqualTo(hvd.rank() - 1);
    }
}
