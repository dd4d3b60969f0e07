import io.github.horovod4j.checkpoint.CheckpointFolder;
import io.github.horovod4j.checkpoint.Safetensors;
import io.github.horovod4j.tensor.Tensor;
import java.nio.file.Path;
import java.util.Map;

/** The Java half of scripts/check-safetensors: reads a file, and writes it back as a checkpoint and as a plain file. */
class Relay {
    public static void main(String[] args) {
        Map<String, Tensor> tensors = Safetensors.read(Path.of(args[0]));
        System.out.println("horovod4j read " + tensors.size() + " tensors from " + Path.of(args[0]).getFileName());
        try (CheckpointFolder folder = CheckpointFolder.open(Path.of(args[1]))) {
            folder.save(1200, tensors);
        }
        Safetensors.write(Path.of(args[1], "plain.safetensors"), tensors);
    }
}
