package io.github.horovod4j.internal.text;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.horovod4j.error.JobFailedException;
import java.net.ConnectException;
import java.net.SocketException;
import java.util.Map;
import org.junit.jupiter.api.Test;

class LocalFaultTest {
    @Test
    void namesTheResourceWhereverItIsAmongTheCauses() {
        Map<Throwable, String> faults = Map.of(
                new SocketException("Too many open files"), "has run out of file descriptors",
                new ConnectException("Cannot assign requested address"), "has no free port",
                new OutOfMemoryError("Cannot reserve 9 bytes of direct buffer memory"), "has run out of direct memory",
                new OutOfMemoryError("unable to create native thread: possibly out of memory"), "cannot start a thread",
                new OutOfMemoryError("Java heap space"), "has run out of memory",
                new IllegalStateException("a direct hit"), "failed inside horovod4j");
        faults.forEach((fault, what) -> {
            JobFailedException failure = LocalFault.of(3, new ExceptionInInitializerError(fault));
            assertThat(failure.rank()).isEqualTo(3);
            assertThat(failure).hasMessageStartingWith("rank 3 " + what);
        });
    }
}
