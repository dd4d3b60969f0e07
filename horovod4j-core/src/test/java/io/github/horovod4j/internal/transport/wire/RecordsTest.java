package io.github.horovod4j.internal.transport.wire;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RecordsTest {
    private record Inner(int number, TimeUnit unit) {
        Inner {
            MalformedMessageException.require(number != 13, "it is unlucky");
        }
    }

    private record Outer(
            long number, InetSocketAddress address, List<Optional<Inner>> items, Map<String, String> settings) {}

    private static final Outer SAMPLE = new Outer(
            Long.MIN_VALUE,
            new InetSocketAddress("::1", 65_535),
            List.of(Optional.of(new Inner(-1, TimeUnit.DAYS)), Optional.empty()),
            Map.of("a", "\uD800", "b", ""));

    private static Record read(byte[] message, Class<?>... expected) {
        return Records.read(new WireReader(ByteBuffer.wrap(message)), expected);
    }

    @Test
    void everyKindOfComponentComesBack() {
        assertThat(read(Records.write(SAMPLE).toArray(), Inner.class, Outer.class))
                .isEqualTo(SAMPLE);
    }

    @Test
    void aMessageThatIsCutShortOrUnexpectedIsRefused() {
        byte[] whole = Records.write(SAMPLE).toArray();
        assertThatThrownBy(() -> read(whole, Inner.class)).isInstanceOf(MalformedMessageException.class);
        for (int length = 0; length < whole.length; length++) {
            byte[] part = Arrays.copyOf(whole, length);
            assertThatThrownBy(() -> read(part, Outer.class)).isInstanceOf(MalformedMessageException.class);
        }
    }

    @ParameterizedTest
    @CsvSource({"13, 0, it is unlucky", "4294967296, 0, too large", "0, 7, 7 is not between"})
    void aValueThatDoesNotFitIsRefused(long number, int unit, String why) {
        byte[] message =
                new WireWriter().text("Inner").number(number).number(unit).toArray();
        assertThatThrownBy(() -> read(message, Inner.class))
                .isInstanceOf(MalformedMessageException.class)
                .hasMessageContaining(why);
    }
}
