package io.github.horovod4j.internal.trace;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.config.Backend;
import io.github.horovod4j.internal.op.Span;
import io.github.horovod4j.testing.Child;
import io.github.horovod4j.testing.Warnings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TimelineFaultTest {
    @Test
    void whateverItsWriterThrowsEndsTheTimelineWithAWarningAndAWholeFile(@TempDir Path folder) throws IOException {
        Path file = folder.resolve("timeline.json");
        try (Warnings log = new Warnings()) {
            Timeline timeline = new Timeline(file, 0, Backend.TCP, false);
            timeline.add(new Span(null, 0));
            Awaitility.await().atMost(Child.DEADLINE).until(() -> !log.all().isEmpty());
            timeline.close();
            assertThat(log.all()).singleElement().asString().contains("ends here");
        }
        assertThat(Files.readString(file)).endsWith("}\n]\n");
    }
}
