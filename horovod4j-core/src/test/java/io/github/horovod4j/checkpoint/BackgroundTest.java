package io.github.horovod4j.checkpoint;

import static io.github.horovod4j.checkpoint.Samples.weights;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.github.horovod4j.tensor.Tensor;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Whatever happens on the writer's thread, the future completes and the next save goes ahead. */
class BackgroundTest {
    @TempDir
    Path path;

    private Checkpoint save(Map<String, Tensor> tensors) {
        return CheckpointFolder.open(path).save(1, tensors);
    }

    @Test
    void anErrorThatCannotEvenBeLoggedFailsTheFuture() {
        OutOfMemoryError full = new OutOfMemoryError() {
            @Override
            public String getMessage() {
                if (Thread.currentThread().getName().equals("writer")) {
                    throw new OutOfMemoryError("planted");
                }
                return "full";
            }
        };
        Background background = new Background(task -> new Thread(task, "writer"));

        CompletableFuture<Checkpoint> failed = background.start(weights(1), copy -> {
            throw full;
        });

        assertThatThrownBy(failed::join).hasCause(full);
        assertThat(background.settle()).isSameAs(full);
        assertThat(background.start(weights(2), this::save).join().isIntact()).isTrue();
    }

    @Test
    void withNoThreadToBeHadTheCallerWrites() {
        Background background = new Background(task -> {
            throw new OutOfMemoryError("unable to create native thread");
        });

        assertThat(background.start(weights(1), this::save)).isCompletedWithValueMatching(Checkpoint::isIntact);
        assertThat(background.settle()).isNull();
    }

    @Test
    void aCallbackMayWaitForTheNextSave() {
        Background background = new Background(Thread::new);
        CompletableFuture<Boolean> attached = new CompletableFuture<>();

        CompletableFuture<Checkpoint> second = background
                .start(weights(1), copy -> attached.thenApply(any -> save(copy)).join())
                .thenApply(first -> background.start(weights(2), this::save).join());
        attached.complete(true);

        assertThat(second.join().read("w").getDouble(0)).isEqualTo(2);
    }
}
