package io.github.horovod4j.checkpoint;

import io.github.horovod4j.internal.safetensors.Header;
import io.github.horovod4j.internal.safetensors.TensorEntry;
import io.github.horovod4j.internal.safetensors.TensorFile;
import io.github.horovod4j.tensor.Tensor;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.Map;

/** Reads and writes plain safetensors files, to exchange weights with other tools. Thread-safe. */
public final class Safetensors {
    private Safetensors() {}

    /**
     * Reads every tensor of a file into new memory off the heap.
     *
     * @throws CheckpointException if the file cannot be read, is malformed, or has a type that is no {@code DataType}
     */
    public static Map<String, Tensor> read(Path file) {
        try (FileChannel channel = FileChannel.open(file)) {
            TensorFile layout = TensorFile.of(channel);
            Map<String, Tensor> tensors = new LinkedHashMap<>();
            for (Map.Entry<String, TensorEntry> named :
                    layout.header().entries().entrySet()) {
                tensors.put(named.getKey(), layout.read(channel, named.getValue()));
            }
            return tensors;
        } catch (IOException e) {
            throw CheckpointException.cannot("read", file, e);
        }
    }

    /**
     * Writes a file, which replaces any of that name only once it is whole and on the disk.
     *
     * @throws CheckpointException if it cannot be written
     */
    public static void write(Path file, Map<String, Tensor> tensors) {
        Header header = Header.of(tensors, Map.of());
        try {
            DurableFiles.write(
                    file,
                    channel -> TensorFile.write(header, tensors, bytes -> DurableFiles.writeFully(channel, bytes)));
        } catch (IOException e) {
            throw CheckpointException.cannot("write", file, e);
        }
    }
}
