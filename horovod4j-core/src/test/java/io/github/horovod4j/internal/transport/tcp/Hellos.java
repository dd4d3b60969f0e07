package io.github.horovod4j.internal.transport.tcp;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.internal.transport.shm.SharedSegment;
import io.github.horovod4j.internal.transport.wire.WireReader;
import io.github.horovod4j.internal.transport.wire.WireWriter;
import java.nio.ByteBuffer;

/** Lends {@link Hello} to the fuzzer of set-up messages. */
public final class Hellos {
    private Hellos() {}

    public static WireWriter sample() {
        return new Hello(-7, 3, 2, 1, new SharedSegment.Handle(4242, 17, 99)).write();
    }

    /** Reads a hello, and checks that it survives being written and read again. */
    public static void decode(WireReader in) {
        Hello hello = Hello.read(in);
        assertThat(Hello.read(new WireReader(ByteBuffer.wrap(hello.write().toArray()))))
                .isEqualTo(hello);
    }
}
