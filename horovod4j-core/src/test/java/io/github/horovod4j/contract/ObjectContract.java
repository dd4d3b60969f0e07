package io.github.horovod4j.contract;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.Horovod;
import io.github.horovod4j.codec.Codec;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** What the collectives on Java values promise. */
final class ObjectContract {
    private ObjectContract() {}

    private record Point(String name, double[] coordinates, List<String> tags) implements Serializable {}

    static void readyCodecs(Horovod hvd) {
        int last = hvd.size() - 1;
        assertThat(hvd.broadcastObject("text", hvd.rank() == last ? "梯度 \"1\"\n" : null, Codec.strings(), last))
                .isEqualTo("梯度 \"1\"\n");
        assertThat(hvd.allgatherObject("bytes", new byte[hvd.rank() * 40_000], Codec.bytes()))
                .extracting(bytes -> bytes.length)
                .isEqualTo(IntStream.range(0, hvd.size())
                        .mapToObj(rank -> rank * 40_000)
                        .toList());
        assertThat(hvd.allreduceObject("digits", "" + hvd.rank(), Codec.strings(), String::concat))
                .isEqualTo(IntStream.range(0, hvd.size())
                        .mapToObj(Integer::toString)
                        .collect(Collectors.joining()));
        assertThat(hvd.allreduceObject("int", hvd.rank(), Codec.integers(), Math::max))
                .isEqualTo(last);
        assertThat(hvd.broadcastObject("long", Long.MIN_VALUE + hvd.rank(), Codec.longs(), 0))
                .isEqualTo(Long.MIN_VALUE);
        assertThat(hvd.broadcastObject("double", 0.1 + hvd.rank(), Codec.doubles(), 0))
                .isEqualTo(0.1);
    }

    @SuppressWarnings("unchecked")
    static void serialisationReadsOnlyWhatIsAllowed(Horovod hvd) {
        HashMap<Integer, Point> points =
                new HashMap<>(Map.of(7, new Point("rank " + hvd.rank(), new double[] {1, 2}, List.of("a"))));
        Map<Integer, Point> copy =
                hvd.broadcastObject("allowed", points, Codec.serializable(HashMap.class, Point.class), 0);
        assertThat(copy.get(7).name()).isEqualTo("rank 0");
        assertThat(copy.get(7).coordinates()).containsExactly(1, 2);
        Model.assertFails(
                hvd,
                () -> hvd.broadcastObject("barred", points, Codec.serializable(HashMap.class), 0),
                hvd.rank(),
                "from rank 0",
                "Point is not on the codec's allow-list");
    }

    static void aCodecThatThrowsOrDiffersFailsAllRanks(Horovod hvd) {
        int last = hvd.size() - 1;
        Serializable[] value = {hvd.rank() == last ? new ArrayList<>(List.of(new Object())) : "fine"};
        Model.assertFails(
                hvd,
                () -> hvd.allgatherObject("x", value, Codec.serializable(Serializable[].class)),
                last,
                "its codec threw",
                "NotSerializableException");
        if (last > 0) {
            Runnable call = hvd.rank() == last
                    ? () -> hvd.allgatherObject("x", 1L, Codec.longs())
                    : () -> hvd.allgatherObject("x", 1.0, Codec.doubles());
            Model.assertFails(hvd, call, last, "\"longs\"", "\"doubles\"");
        }
    }
}
