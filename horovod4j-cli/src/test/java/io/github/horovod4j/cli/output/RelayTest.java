package io.github.horovod4j.cli.output;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.testing.Child;
import java.io.PipedInputStream;
import java.io.PipedOutputStream;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;

class RelayTest {
    @Test
    void endsWithTheLastLineThoughAnotherProcessKeepsThePipeOpen() throws Exception {
        StringBuffer console = new StringBuffer();
        LineTagger tagger = new LineTagger(() -> "T:", lines -> console.append(lines.toString(US_ASCII)));
        try (PipedOutputStream pipe = new PipedOutputStream()) {
            PipedInputStream source = new PipedInputStream(pipe);
            pipe.write("first\nlast".getBytes(US_ASCII));
            Relay relay = Relay.start("relay", source, tagger);
            Awaitility.await().atMost(Child.DEADLINE).until(() -> !console.isEmpty());

            relay.awaitEnd();
            assertThat(console).hasToString("T:first\nT:last\n");
        }
    }
}
