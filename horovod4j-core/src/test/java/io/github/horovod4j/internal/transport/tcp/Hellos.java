package io.github.horovod4j.internal.transport.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.internal.transport.shm.SharedSegment;
import io.github.horovod4j.internal.transport.wire.Records;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.nio.ByteBuffer;
import java.util.Optional;

/** Lends {@link Hello} to the fuzzer of set-up messages. */
public final class Hellos {
    private Hellos() {}

    public static WireWriter sample() {
        return Records.write(new Hello(-7, 3, 2, 1, Optional.of(new SharedSegment.Handle(4242, 17, 99))));
    }

    /** Reads a hello, and checks that it survives being written and read again. */
    public static void decode(WireReader in) {
        Record hello = Records.read(in, Hello.class);
        assertThat(Records.read(
                        new WireReader(ByteBuffer.wrap(Records.write(hello).toArray())), Hello.class))
                .isEqualTo(hello);
    }
}
