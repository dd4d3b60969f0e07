package io.github.horovod4j.internal.transport.shm;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.github.horovod4j.testing.Needs;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class SharedSegmentTest {
    private static final int BYTES = 4096;

    @BeforeEach
    void needSharedMemory() {
        Needs.that(SharedSegment.freeBytes().isPresent(), "/dev/shm");
    }

    @Test
    void aSegmentIsItsOwnersAloneAndHasNoName() throws IOException {
        try (SharedSegment segment = SharedSegment.create(BYTES)) {
            Path file = Path.of("/proc/self/fd/" + segment.handle().descriptor());
            assertThat(Files.getPosixFilePermissions(file)).isEqualTo(PosixFilePermissions.fromString("rw-------"));
            assertThat(Files.getOwner(file)).isEqualTo(Files.getOwner(Path.of("/proc/self")));
            assertThat(Files.getAttribute(file, "unix:nlink")).isEqualTo(0);
        }
    }

    @Test
    void onlyTheRightTicketLeadsToIt() throws IOException {
        try (SharedSegment segment = SharedSegment.create(BYTES)) {
            SharedSegment.Handle handle = segment.handle();
            segment.region().put(0, (byte) 7);
            assertThat(SharedSegment.attach(handle, BYTES).get(0)).isEqualTo((byte) 7);

            SharedSegment.Handle guess =
                    new SharedSegment.Handle(handle.processId(), handle.descriptor(), handle.token() + 1);
            assertThatIOException().isThrownBy(() -> SharedSegment.attach(guess, BYTES));
            assertThatIOException().isThrownBy(() -> SharedSegment.attach(handle, 2 * BYTES));
        }
    }

    @Test
    void anInterruptedThreadGetsItsSegmentAndStaysInterrupted() throws IOException {
        Thread.currentThread().interrupt();
        try (SharedSegment segment = SharedSegment.create(BYTES)) {
            assertThat(SharedSegment.attach(segment.handle(), BYTES).capacity()).isEqualTo(BYTES);
        } finally {
            assertThat(Thread.interrupted()).isTrue();
        }
    }
}
